import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { HostError } from "../base/errors.js";
import { LIMITS, megabytes } from "../base/limits.js";
import { lineSplitter } from "../base/lines.js";
import { within } from "../base/waiting.js";
import type { Gateway } from "./gateway.js";
import { readInbound } from "./inbound.js";
import { Outbox } from "./outbox.js";

/** A script pipes its requests in and closes its end at once. It still gets the answers that come within this time. */
const LAST_ANSWERS_MS = 10_000;
/** A client that leaves this much unread gets no new request read until it catches up. */
const MOST_UNREAD_BYTES = 16 * 1024 * 1024;

/** Serves one client, of either era, until it closes its end. */
export async function serveOnStreams(gateway: Gateway, input: Readable, output: Writable): Promise<void> {
  const transport = new LineTransport(output);
  const handle = serveStdio(({ era }) => gateway.createServer({ era, isGreeting: true, isLasting: true }), {
    transport,
  });
  await new Promise((resolve, reject) => {
    const limit = megabytes(LIMITS.messageBytes);
    const overflow = () => reject(new HostError("limit", `The client sent a message over the limit of ${limit}.`));
    const split = lineSplitter(LIMITS.messageBytes, (line) => transport.receive(line), overflow);
    input.on("data", (chunk: Buffer) => {
      split(chunk);
      if (output.writableLength > MOST_UNREAD_BYTES) input.pause();
    });
    output.on("drain", () => input.resume());
    // The last line may have no line end.
    once(input, "end").then(() => resolve(split(Buffer.from("\n"))), reject);
  });
  await within(LAST_ANSWERS_MS, transport.allAnswered(), () => {});
  await handle.close();
  await new Promise((resolve) => output.end(resolve));
}

class LineTransport implements Transport {
  onmessage: Transport["onmessage"];
  onclose: Transport["onclose"];
  private readonly open = new Set<unknown>();
  private onNoneOpen: (() => void) | undefined;

  private readonly outbox: Outbox;

  constructor(output: Writable) {
    this.outbox = new Outbox(output, (json) => `${json}\n`);
  }

  async start(): Promise<void> {}

  receive(line: string): void {
    const text = line.trim();
    if (!text) return;
    const inbound = readInbound(text);
    // Only a request can be answered. Any other line is skipped.
    if ("refusal" in inbound && inbound.refusal.id !== null) this.outbox.send(inbound.refusal);
    for (const message of "messages" in inbound ? inbound.messages : []) {
      if ("method" in message) {
        if (message.method === "notifications/cancelled") this.settle(message.params?.requestId);
        else if ("id" in message && message.method !== "subscriptions/listen") this.open.add(message.id);
      }
      this.onmessage?.(message);
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.outbox.send(message);
    if (!("method" in message)) this.settle(message.id);
  }

  async close(): Promise<void> {
    this.onclose?.();
  }

  allAnswered(): Promise<void> {
    return new Promise((resolve) => {
      this.onNoneOpen = resolve;
      if (this.open.size === 0) resolve();
    });
  }

  private settle(id: unknown): void {
    if (this.open.delete(id) && this.open.size === 0) this.onNoneOpen?.();
  }
}
