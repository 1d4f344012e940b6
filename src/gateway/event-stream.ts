import type { ServerResponse } from "node:http";
import { finished } from "node:stream";
import { encode } from "../protocol/codec.js";
import { Outbox } from "./outbox.js";

const KEEP_ALIVE_MS = 15_000;

export function sendJson(response: ServerResponse, status: number, message: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(encode(message));
}

export function sendRefusal(response: ServerResponse, status: number, message: string, code = -32_000): void {
  sendJson(response, status, { jsonrpc: "2.0", id: null, error: { code, message } });
}

/** An HTTP response that carries messages as server-sent events. */
export class EventStream {
  private readonly outbox: Outbox;

  constructor(private readonly response: ServerResponse) {
    const headers = { "content-type": "text/event-stream", "cache-control": "no-cache, no-transform" };
    response.writeHead(200, { ...headers, "x-accel-buffering": "no" }).flushHeaders();
    this.outbox = new Outbox(response, (json) => `event: message\ndata: ${json}\n\n`);
    const keepAlive = () => this.isOpen && response.writableLength === 0 && response.write(": keep-alive\n\n");
    const timer = setInterval(keepAlive, KEEP_ALIVE_MS).unref();
    finished(response, () => clearInterval(timer));
  }

  get isOpen(): boolean {
    return !this.response.writableEnded && !this.response.destroyed;
  }

  send(message: object): void {
    if (this.isOpen) this.outbox.send(message);
  }

  end(): void {
    this.response.end();
  }
}
