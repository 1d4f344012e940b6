import type { Writable } from "node:stream";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { encode } from "../protocol/codec.js";

/** With this much unread, a client counts as behind. */
const BEHIND_BYTES = 1024 * 1024;

/** JSON escapes a surrogate only when it stands alone. An escaped backslash is matched so that it is passed over. */
const LONE_SURROGATE = /\\(?:\\|ud[89a-f][\da-f]{2})/g;

/** Model APIs, and parsers in other languages, refuse a whole message for half a character. */
export function encodeForClient(message: object): string {
  const json = encode(message);
  return json.includes("\\ud") ? json.replace(LONE_SURROGATE, (found) => (found.length > 2 ? "\ufffd" : found)) : json;
}

/** Writes to a client that may stop reading. While it is behind, logs are dropped and only the latest news is kept. */
export class Outbox {
  private readonly held = new Map<string, object>();
  /** The size of the questions that were written since the client fell behind. */
  private askedBytes = 0;

  constructor(
    private readonly output: Writable,
    private readonly frame: (json: string, message: object) => string,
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
      const { progressToken, uri, requestId, taskId, _meta }: JsonObject =
        "params" in message && isObject(message.params) ? message.params : {};
      this.held.set(encode([message.method, progressToken, uri, requestId, taskId, _meta]), message);
    }
  }

  private flush(): void {
    if (this.held.size === 0) return;
    for (const message of this.held.values()) this.write(message);
    this.held.clear();
  }

  private write(message: object): void {
    if (this.output.writable && !this.output.writableEnded)
      this.output.write(this.frame(encodeForClient(message), message));
  }
}
