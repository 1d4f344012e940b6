import type { Writable } from "node:stream";
import { isObject, type JsonObject } from "../base/json.js";
import { encode } from "../protocol/codec.js";

/** With this much unread, a client counts as behind. */
const BEHIND_BYTES = 1024 * 1024;

/** Writes to a client that may stop reading. While it is behind, logs are dropped and only the latest news is kept. */
export class Outbox {
  private readonly held = new Map<string, object>();

  constructor(
    private readonly output: Writable,
    private readonly frame: (json: string) => string,
  ) {
    output.on("drain", () => this.flush());
  }

  send(message: object): void {
    const isNotification = "method" in message && !("id" in message);
    if (!isNotification || this.output.writableLength < BEHIND_BYTES) {
      this.flush();
      this.write(message);
    } else if (message.method !== "notifications/message") {
      const { progressToken, uri, requestId, _meta }: JsonObject =
        "params" in message && isObject(message.params) ? message.params : {};
      this.held.set(encode([message.method, progressToken, uri, requestId, _meta]), message);
    }
  }

  private flush(): void {
    for (const message of this.held.values()) this.write(message);
    this.held.clear();
  }

  private write(message: object): void {
    if (this.output.writable && !this.output.writableEnded) this.output.write(this.frame(encode(message)));
  }
}
