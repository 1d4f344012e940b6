import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream";
import type { JSONRPCMessage, RequestId, Transport, TransportSendOptions } from "@modelcontextprotocol/server";
import { LEGACY_PROTOCOLS, RPC_CODES } from "../protocol/revisions.js";
import { EventStream, sendRefusal } from "./event-stream.js";
import type { Gateway } from "./gateway.js";

/** Many clients leave without ending their session. One whose session is gone starts another. */
const MOST_SESSIONS = 1000;
const SESSION_NOT_FOUND = -32_001;

const isInitialize = (message: JSONRPCMessage) => "method" in message && message.method === "initialize";

/** Clients that begin with `initialize` need a session, or no question or list change could reach them. */
export class HttpSessions {
  /** The least recently used first. */
  private readonly byId = new Map<string, SessionTransport>();

  constructor(private readonly gateway: Gateway) {}

  async handle({ method, headers }: IncomingMessage, response: ServerResponse, messages: JSONRPCMessage[]) {
    const refuse = (status: number, why: string, code?: number) => sendRefusal(response, status, why, code);
    const { "mcp-session-id": id, "mcp-protocol-version": revision, accept = "*/*" } = headers;
    if (method !== "POST" && method !== "GET" && method !== "DELETE")
      return sendRefusal(response.setHeader("allow", "GET, POST, DELETE"), 405, "Use GET, POST or DELETE.");
    if (method !== "DELETE" && !/text\/(event-stream|\*)|\*\/\*/.test(accept))
      return refuse(406, "The client must accept text/event-stream.");
    if (id === undefined) {
      if (messages.length !== 1 || !messages.every(isInitialize))
        return refuse(400, "Send initialize first, then its Mcp-Session-Id.");
      const opened = await this.open();
      return opened ? opened.post(messages, response) : refuse(503, "Every session is busy. Try again later.");
    }
    const session = this.byId.get(String(id));
    if (!session) return refuse(404, "Session not found.", SESSION_NOT_FOUND);
    if (revision !== undefined && !LEGACY_PROTOCOLS.includes(String(revision)))
      return refuse(400, `This session's protocol version is one of ${LEGACY_PROTOCOLS.join(", ")}.`);
    if (messages.some(isInitialize))
      return refuse(400, "This session is already initialized.", RPC_CODES.invalidRequest);
    this.byId.delete(session.sessionId);
    this.byId.set(session.sessionId, session);
    if (method === "POST") session.post(messages, response);
    else if (method === "GET") session.listen(response);
    else await session.close().then(() => response.end());
  }

  async close(): Promise<void> {
    await Promise.all([...this.byId.values()].map((session) => session.close()));
  }

  /** At the limit an idle session makes room, first one that is not listening either. A busy one never does. */
  private async open(): Promise<SessionTransport | undefined> {
    const session = new SessionTransport();
    session.onclose = () => this.byId.delete(session.sessionId);
    const server = await this.gateway.createServer({ era: "legacy", isGreeting: true, isLasting: true });
    await server.connect(session);
    if (this.byId.size >= MOST_SESSIONS) {
      const idle = [...this.byId.values()].filter((other) => other.isIdle);
      const leaving = idle.find((other) => !other.isListening) ?? idle[0];
      void (leaving ?? session).close();
      if (!leaving) return undefined;
    }
    this.byId.set(session.sessionId, session);
    return session;
  }
}

interface Reply {
  stream: EventStream;
  /** The requests of its POST that have no answer yet. */
  open: Set<RequestId>;
}

/** One session of Streamable HTTP. The SDK's transport would write each message with JSON.stringify. */
class SessionTransport implements Transport {
  readonly sessionId = randomUUID();
  onmessage: Transport["onmessage"];
  onclose: Transport["onclose"];
  private readonly replies = new Map<unknown, Reply>();
  private standalone: EventStream | undefined;

  get isIdle(): boolean {
    return this.replies.size === 0;
  }

  get isListening(): boolean {
    return this.standalone?.isOpen === true;
  }

  async start(): Promise<void> {}

  post(messages: JSONRPCMessage[], response: ServerResponse): void {
    const ids = messages.flatMap((message) => ("method" in message && "id" in message ? message.id : []));
    // Its answer would go to the wrong request.
    if (ids.some((id) => this.replies.has(id)))
      return void sendRefusal(response, 400, "A request with this id is still open.", RPC_CODES.invalidRequest);
    response.setHeader("mcp-session-id", this.sessionId);
    if (ids.length === 0) response.writeHead(202).end();
    else {
      const reply = { stream: new EventStream(response), open: new Set(ids) };
      for (const id of ids) this.replies.set(id, reply);
      // No reply can be resumed, so a request whose client has gone is cancelled.
      const onClose = () => {
        for (const requestId of reply.open)
          this.deliver({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
      };
      finished(response, onClose);
    }
    for (const message of messages) this.deliver(message);
  }

  /** A client that reconnects may not have noticed that its last stream broke, so the new one replaces it. */
  listen(response: ServerResponse): void {
    this.standalone?.end();
    this.standalone = new EventStream(response.setHeader("mcp-session-id", this.sessionId));
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const id = "method" in message ? options?.relatedRequestId : message.id;
    (id === undefined ? this.standalone : this.replies.get(id)?.stream)?.send(message);
    if (!("method" in message)) this.settle(id);
  }

  async close(): Promise<void> {
    this.standalone?.end();
    for (const id of this.replies.keys()) this.settle(id);
    this.onclose?.();
  }

  private deliver(message: JSONRPCMessage): void {
    this.onmessage?.(message);
    // A cancelled request gets no answer, and its stream would stay open.
    if ("method" in message && message.method === "notifications/cancelled") this.settle(message.params?.requestId);
  }

  private settle(id: unknown): void {
    const reply = this.replies.get(id);
    this.replies.delete(id);
    reply?.open.delete(id as RequestId);
    if (reply?.open.size === 0) reply.stream.end();
  }
}
