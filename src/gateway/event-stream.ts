import type { ServerResponse } from "node:http";
import { encode } from "../protocol/codec.js";

const KEEP_ALIVE_MS = 15_000;

export function sendJson(response: ServerResponse, status: number, message: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(encode(message));
}

export function sendRefusal(response: ServerResponse, status: number, message: string, code = -32_000): void {
  sendJson(response, status, { jsonrpc: "2.0", id: null, error: { code, message } });
}

/** An HTTP response that carries messages as server-sent events. */
export class EventStream {
  constructor(private readonly response: ServerResponse) {
    const headers = { "content-type": "text/event-stream", "cache-control": "no-cache, no-transform" };
    response.writeHead(200, { ...headers, "x-accel-buffering": "no" }).flushHeaders();
    const keepAlive = setInterval(() => this.write(": keep-alive\n\n"), KEEP_ALIVE_MS).unref();
    response.once("close", () => clearInterval(keepAlive));
  }

  send(message: object): void {
    this.write(`event: message\ndata: ${encode(message)}\n\n`);
  }

  end(): void {
    this.response.end();
  }

  private write(text: string): void {
    if (!this.response.writableEnded && !this.response.destroyed) this.response.write(text);
  }
}
