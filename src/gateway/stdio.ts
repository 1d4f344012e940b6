import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { corkForTick } from "../base/corked.js";
import { HostError } from "../base/errors.js";
import { LIMITS, megabytes } from "../base/limits.js";
import { lineSplitter } from "../base/lines.js";
import { within } from "../base/waiting.js";
import type { RpcId } from "../protocol/codec.js";
import type { Reply } from "./client-request.js";
import type { Gateway } from "./gateway.js";
import { readInbound, requestKey } from "./inbound.js";
import { Outbox } from "./outbox.js";
import { ClientSession } from "./session.js";

/** A script pipes its requests in and closes its end at once. It still gets the answers that come within this time. */
const LAST_ANSWERS_MS = 10_000;
/** A client that leaves this much unread gets no new request read until it catches up. */
const MOST_UNREAD_BYTES = 16 * 1024 * 1024;

/** Serves one client, of either era, until it closes its end. */
export async function serveOnStreams(gateway: Gateway, input: Readable, output: Writable): Promise<void> {
  const reply = new LineReply(output);
  const session = new ClientSession(gateway, { standalone: reply, isSole: true });
  const receive = (line: string) => {
    const text = line.trim();
    if (!text) return;
    const inbound = readInbound(text);
    // Only a request can be answered. Any other line is skipped.
    if ("refusal" in inbound) return void (inbound.refusal.id !== null && reply.send(inbound.refusal));
    for (const message of inbound.messages) {
      if ("method" in message && message.id !== undefined && message.method !== "subscriptions/listen")
        reply.awaited.add(requestKey(message.id));
      session.receive(message, reply);
    }
  };
  await new Promise((resolve, reject) => {
    const limit = megabytes(LIMITS.messageBytes);
    const overflow = () => reject(new HostError("limit", `The client sent a message over the limit of ${limit}.`));
    const split = lineSplitter(LIMITS.messageBytes, receive, overflow);
    input.on("data", (chunk: Buffer) => {
      split(chunk);
      if (output.writableLength > MOST_UNREAD_BYTES) input.pause();
    });
    output.on("drain", () => input.resume());
    // The last line may have no line end.
    once(input, "end").then(() => resolve(split(Buffer.from("\n"))), reject);
  });
  await within(LAST_ANSWERS_MS, reply.allAnswered(), () => {});
  session.close();
  await new Promise((resolve) => output.end(resolve));
}

class LineReply implements Reply {
  readonly awaited = new Set<unknown>();
  private onNoneAwaited: (() => void) | undefined;
  private readonly outbox: Outbox;

  constructor(private readonly output: Writable) {
    this.outbox = new Outbox(output, (json) => `${json}\n`);
  }

  send(message: object): void {
    // The answers to one chunk from a server leave in one write.
    corkForTick(this.output);
    this.outbox.send(message);
  }

  end(id: RpcId): void {
    if (this.awaited.delete(requestKey(id)) && this.awaited.size === 0) this.onNoneAwaited?.();
  }

  allAnswered(): Promise<void> {
    return new Promise((resolve) => {
      this.onNoneAwaited = resolve;
      if (this.awaited.size === 0) resolve();
    });
  }
}
