import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import {
  createMcpHandler,
  isJsonContentType,
  isLegacyRequest,
  type JSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { LIMITS, megabytes } from "../base/limits.js";
import { within } from "../base/waiting.js";
import { EventStream, sendJson, sendRefusal } from "./event-stream.js";
import type { Gateway } from "./gateway.js";
import { HttpSessions } from "./http-sessions.js";
import { readInbound } from "./inbound.js";

const LAST_ANSWERS_MS = 1000;

/** Streamable HTTP for both eras at one address. */
export class HttpHandler {
  private readonly sessions: HttpSessions;
  private readonly modern: ReturnType<typeof createMcpHandler>;
  private readonly replies = new WeakMap<Request, ModernReply>();
  private readonly answering = new Set<Promise<unknown>>();

  constructor(private readonly gateway: Gateway) {
    this.sessions = new HttpSessions(gateway);
    this.modern = createMcpHandler(
      async ({ era, requestInfo }) => {
        const isGreeting = requestInfo?.headers.get("mcp-method") === "server/discover";
        const server = await gateway.createServer({ era, isGreeting, isLasting: false });
        const connect = server.connect.bind(server);
        const reply = requestInfo && this.replies.get(requestInfo);
        server.connect = (transport) => connect(reply?.takeOver(transport) ?? transport);
        return server;
      },
      { legacy: "reject", logger: {} },
    );
    gateway.on("changed", (kind) => this.modern.notify[`${kind}Changed`]());
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    const gone = new AbortController();
    const closed = new Promise((resolve) => response.once("close", resolve)).then(() => {
      this.answering.delete(closed);
      if (!response.writableFinished) gone.abort();
    });
    if (request.method === "POST" && request.headers["mcp-method"] !== "subscriptions/listen")
      this.answering.add(closed);
    this.serve(request, response, gone.signal).catch(() => response.destroy());
  }

  async close(): Promise<void> {
    // Calls fail as their servers stop. A client whose stream merely ended would wait out its whole timeout.
    await this.gateway.close();
    await within(LAST_ANSWERS_MS, Promise.all(this.answering), () => {});
    await Promise.all([this.sessions.close(), this.modern.close()]);
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    if (incoming.method !== "POST") return this.sessions.handle(incoming, response, []);
    if (!isJsonContentType(incoming.headers["content-type"]))
      return sendRefusal(response, 415, "The content type must be application/json.");
    const text = await readBody(incoming);
    if (text === undefined) {
      response.setHeader("connection", "close");
      return sendRefusal(response, 413, `The body is over the limit of ${megabytes(LIMITS.fileBytes)}.`);
    }
    const inbound = readInbound(text);
    if ("refusal" in inbound) return sendJson(response, 400, inbound.refusal);
    const parsedBody = inbound.isBatch ? inbound.messages : inbound.messages[0];
    const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const request = new Request("http://gateway/mcp", { method: "POST", headers, signal });
    if (signal.aborted) return;
    if (await isLegacyRequest(request, parsedBody)) return this.sessions.handle(incoming, response, inbound.messages);
    const reply = new ModernReply(response);
    this.replies.set(request, reply);
    await reply.finish(await this.modern.fetch(request, { parsedBody }));
  }
}

/**
 * The reply to one 2026-07-28 request. The SDK checks the request and chooses the status, but it would write each
 * message with JSON.stringify, so the messages are written here.
 */
class ModernReply {
  private stream: EventStream | undefined;
  private answer: JSONRPCMessage | undefined;

  constructor(private readonly response: ServerResponse) {}

  takeOver(transport: Transport): Transport {
    const send = transport.send.bind(transport);
    transport.send = async (message, options) => {
      if (!("method" in message)) {
        this.answer = message;
        return send("result" in message ? { ...message, result: {} } : message, options);
      }
      if (options?.relatedRequestId === undefined || this.response.writableEnded) return;
      this.stream ??= new EventStream(this.response);
      this.stream.send(message);
    };
    return transport;
  }

  async finish({ status, headers, body }: Response): Promise<void> {
    const { response, stream, answer } = this;
    if (stream) {
      if (answer) stream.send(answer);
      stream.end();
    } else if (answer) sendJson(response, status, answer);
    else await pipeline(body ?? [], response.writeHead(status, Object.fromEntries(headers)));
  }
}

/** Undefined past the limit. */
async function readBody(request: IncomingMessage): Promise<string | undefined> {
  if (Number(request.headers["content-length"]) > LIMITS.fileBytes) return undefined;
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > LIMITS.fileBytes) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks, length));
}
