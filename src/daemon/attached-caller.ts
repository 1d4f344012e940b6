import { writeCorked } from "../base/corked.js";
import { asNumber, parseJson } from "../base/json.js";
import type { JsonSocket } from "../connect/daemon/json-socket.js";
import type { AttachRequest, SharingEvent } from "../connect/daemon/messages.js";
import { decode, encode, type RpcMessage } from "../protocol/codec.js";
import { RPC_CODES } from "../protocol/revisions.js";

/** A caller that has stopped reading loses progress and logs past this, and never an answer. */
const MOST_UNREAD_BYTES = 16 * 1024 * 1024;

/** A command, a gateway or a library host at the other end of a socket, which uses one shared server. */
export class AttachedCaller {
  /** How long it waits for the server to start. */
  limitMs: number;
  onMessage: ((message: RpcMessage) => void) | undefined;

  constructor(
    private readonly channel: JsonSocket<unknown, never>,
    readonly request: AttachRequest,
  ) {
    this.limitMs = request.limitMs;
    channel.onLine = (line) => {
      const messages = decode(line);
      if (messages) for (const message of messages) this.onMessage?.(message);
      else this.limitMs = asNumber(Object(parseJson(line)).limitMs) ?? this.limitMs;
    };
  }

  get isBehind(): boolean {
    return this.channel.socket.writableLength > MOST_UNREAD_BYTES;
  }

  onGone(listener: () => void): void {
    const { socket } = this.channel;
    if (socket.closed) listener();
    else socket.once("close", listener);
  }

  send(message: RpcMessage): void {
    try {
      this.write(encode(message));
    } catch {
      // It overflowed the stack. The messages behind it are other callers', and must not be lost with it.
      const error = { code: RPC_CODES.internalError, message: "The answer is nested too deeply." };
      if (!("method" in message)) this.write(encode({ jsonrpc: "2.0", id: message.id, error }));
    }
  }

  tell(event: SharingEvent): void {
    this.write(JSON.stringify(event));
    if (event.failure) this.channel.socket.end();
  }

  private write(line: string): void {
    if (this.channel.socket.writable) writeCorked(this.channel.socket, `${line}\n`);
  }
}
