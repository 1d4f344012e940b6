import type { IncomingMessage, ServerResponse } from "node:http";
import { LIMITS, megabytes } from "../../base/limits.js";
import { within } from "../../base/waiting.js";
import { ANY_CLIENT } from "../../connect/any-client.js";
import { MODERN_PROTOCOL, RPC_CODES } from "../../protocol/revisions.js";
import { hasEnvelope } from "../envelope.js";
import type { Gateway } from "../gateway.js";
import { readInbound } from "../inbound.js";
import { serveModern } from "./modern.js";
import { sendJson, sendRefusal } from "./responses.js";
import { HttpSessions } from "./sessions.js";

const LAST_ANSWERS_MS = 1000;
const JSON_TYPE = /^application\/json\s*(;|$)/i;

/** Streamable HTTP for both eras at one address. */
export class HttpHandler {
  private readonly sessions: HttpSessions;
  private readonly decoder = new TextDecoder();
  private answering = 0;
  private onAllAnswered: (() => void) | undefined;
  private readonly answered = () => --this.answering === 0 && this.onAllAnswered?.();

  constructor(private readonly gateway: Gateway) {
    this.sessions = new HttpSessions(gateway);
    gateway.begin(ANY_CLIENT);
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    if (request.method !== "POST") return void this.sessions.handle(request, response, []);
    if (!JSON_TYPE.test(request.headers["content-type"] ?? ""))
      return void sendRefusal(response, 415, "The content type must be application/json.");
    this.answering++;
    response.once("close", this.answered);
    const chunks: Buffer[] = [];
    let length = 0;
    const refuse = () => {
      request.off("data", onData).off("end", onEnd).pause();
      sendRefusal(
        response.setHeader("connection", "close"),
        413,
        `The body is over the limit of ${megabytes(LIMITS.fileBytes)}.`,
      );
    };
    const onData = (chunk: Buffer) => {
      length += chunk.length;
      if (length > LIMITS.fileBytes) refuse();
      else chunks.push(chunk);
    };
    const onEnd = () => this.serve(request, response, this.decoder.decode(Buffer.concat(chunks, length)));
    if (Number(request.headers["content-length"]) > LIMITS.fileBytes) refuse();
    else request.on("data", onData).on("end", onEnd);
  }

  async close(): Promise<void> {
    // Calls fail as their servers stop. A client whose stream merely ended would wait out its whole timeout.
    await this.gateway.close();
    const allAnswered = new Promise<void>((resolve) => {
      this.onAllAnswered = resolve;
    });
    if (this.answering > 0) await within(LAST_ANSWERS_MS, allAnswered, () => {});
    this.sessions.close();
  }

  private serve(request: IncomingMessage, response: ServerResponse, text: string): void {
    if (response.destroyed) return;
    const inbound = readInbound(text);
    if ("refusal" in inbound) return void sendJson(response, 400, inbound.refusal);
    const { messages, isBatch } = inbound;
    const isSaidModern = String(request.headers["mcp-protocol-version"] ?? "") === MODERN_PROTOCOL;
    const modern = messages.find((message) => "method" in message && (isSaidModern || hasEnvelope(message.params)));
    if (!modern || !("method" in modern)) this.sessions.handle(request, response, messages);
    else if (isBatch)
      sendRefusal(response, 400, `Protocol ${MODERN_PROTOCOL} has no batches.`, RPC_CODES.invalidRequest);
    else serveModern(this.gateway, modern, request.headers, response);
  }
}
