import type { Writable } from "node:stream";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { encode } from "../protocol/codec.js";

/** With this much unread, a client counts as behind. */
const BEHIND_BYTES = 1024 * 1024;

/** Writes to a client that may stop reading. While it is behind, logs are dropped and only the latest news is kept. */
export class Outbox {
  private readonly held = new Map<string, object>();
  /** The size of the questions that were written since the client fell behind. */
  private askedBytes = 0;

  constructor(
    private readonly output: Writable,
    private readonly frame: (json: string) => string,
  ) {
    output.on("drain", () => this.flush());
  }

  /** Throws for a question to a client that is behind, once it has many others to read. */
  send(message: object): void {
    const isBehind = this.output.writableLength >= BEHIND_BYTES;
    if (!isBehind) this.askedBytes = 0;
    else if ("method" in message && "id" in message) {
      if (this.askedBytes >= BEHIND_BYTES) throw new HostError("limit", "The client is not reading its questions.");
      this.askedBytes += Buffer.byteLength(encode(message));
    }
    const isNotification = "method" in message && !("id" in message);
    if (!isNotification || !isBehind) {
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
