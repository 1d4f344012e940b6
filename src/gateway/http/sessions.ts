import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { OpenMap } from "../../base/open-map.js";
import type { RpcId, RpcMessage } from "../../protocol/codec.js";
import { LEGACY_PROTOCOLS, NEWEST_LEGACY_PROTOCOL, RPC_CODES } from "../../protocol/revisions.js";
import type { Reply } from "../client-request.js";
import type { Gateway } from "../gateway.js";
import { requestKey } from "../inbound.js";
import { ClientSession } from "../session.js";
import { EventStream, sendRefusal } from "./responses.js";
import { type ReplyOwner, SessionReply } from "./session-reply.js";

/** Many clients leave without ending their session. One whose session is gone starts another. */
const MOST_SESSIONS = 1000;
const SESSION_NOT_FOUND = -32_001;
const METHODS = ["GET", "POST", "DELETE"];

type Refusal = [status: number, message: string, code?: number];

const isInitialize = (message: RpcMessage) => "method" in message && message.method === "initialize";

/** Clients that begin with `initialize` need a session, or no question or list change could reach them. */
export class HttpSessions {
  /** The least recently used first. */
  private readonly byId = new Map<string, HttpSession>();

  constructor(private readonly gateway: Gateway) {}

  handle(request: IncomingMessage, response: ServerResponse, messages: RpcMessage[]): void {
    const { method, headers } = request;
    const session = this.sessionFor(request, messages);
    if (Array.isArray(session)) {
      sendRefusal(response.setHeader("allow", METHODS.join(", ")), ...session);
      return;
    }
    this.byId.delete(session.id);
    if (method !== "DELETE") this.byId.set(session.id, session);
    if (method === "POST") session.post(messages, response);
    else if (method === "GET") session.listen(response, headers["last-event-id"]);
    else {
      session.close();
      response.end();
    }
  }

  close(): void {
    for (const session of this.byId.values()) session.close();
  }

  private sessionFor({ method = "", headers }: IncomingMessage, messages: RpcMessage[]): HttpSession | Refusal {
    const { "mcp-session-id": id, "mcp-protocol-version": revision, accept = "*/*" } = headers;
    if (!METHODS.includes(method)) return [405, "Use GET, POST or DELETE."];
    if (method !== "DELETE" && !/text\/(event-stream|\*)|\*\/\*/.test(accept))
      return [406, "The client must accept text/event-stream."];
    if (id === undefined) {
      if (messages.length !== 1 || !messages.every(isInitialize))
        return [400, "Send initialize first, then its Mcp-Session-Id."];
      return this.open() ?? [503, "Every session is busy. Try again later."];
    }
    const session = this.byId.get(String(id));
    if (!session) return [404, "Session not found.", SESSION_NOT_FOUND];
    if (revision !== undefined && !LEGACY_PROTOCOLS.includes(String(revision)))
      return [400, `This session's protocol version is one of ${LEGACY_PROTOCOLS.join(", ")}.`];
    return messages.some(isInitialize)
      ? [400, "This session is already initialized.", RPC_CODES.invalidRequest]
      : session;
  }

  /** At the limit an idle session makes room, first one that is not listening either. A busy one never does. */
  private open(): HttpSession | undefined {
    if (this.byId.size >= MOST_SESSIONS) {
      const idle = [...this.byId.values()].filter((other) => other.isIdle);
      const leaving = idle.find((other) => !other.isListening) ?? idle[0];
      if (!leaving) return undefined;
      this.byId.delete(leaving.id);
      leaving.close();
    }
    return new HttpSession(this.gateway);
  }
}

/** One session of Streamable HTTP. */
class HttpSession implements ReplyOwner {
  readonly id = randomUUID();
  private readonly client: ClientSession;
  private readonly replies = new OpenMap<string, SessionReply>();
  private lastReply = 0;
  private stream: EventStream | undefined;
  private readonly standalone: Reply = { send: (message) => this.stream?.send(message), end() {} };

  constructor(private readonly gateway: Gateway) {
    this.client = new ClientSession(gateway, { standalone: this.standalone });
  }

  get isIdle(): boolean {
    return this.replies.size === 0 && !this.gateway.tasks.isWorkingFor(this.client);
  }

  get isListening(): boolean {
    return this.stream?.isOpen === true;
  }

  post(messages: RpcMessage[], response: ServerResponse): void {
    const { client } = this;
    const ids: RpcId[] = [];
    for (const message of messages) if ("method" in message && message.id !== undefined) ids.push(message.id);
    // Its answer would go to the wrong request.
    if (ids.some((id) => client.isOpen(id)) || (ids.length > 1 && new Set(ids.map(requestKey)).size < ids.length))
      return void sendRefusal(response, 400, "A request with this id is still open.", RPC_CODES.invalidRequest);
    // Older clients fail on the empty event that resuming needs. Before `initialize`, the revision is not known.
    const canResume = client.revision >= NEWEST_LEGACY_PROTOCOL && this.lastReply > 0;
    const name = String(++this.lastReply);
    const reply = ids.length > 0 ? new SessionReply(this, ids, response, name, canResume) : undefined;
    if (reply) this.replies.set(name, reply);
    else response.writeHead(202, { "mcp-session-id": this.id }).end();
    for (const message of messages) client.receive(message, reply ?? this.standalone);
  }

  /** A client that reconnects may not have noticed that its last stream broke, so the new one replaces it. */
  listen(response: ServerResponse, lastEventId: unknown): void {
    if (typeof lastEventId === "string" && lastEventId) {
      const [, name = "", after] = /^(\d+)\.(\d+)$/.exec(lastEventId) ?? [];
      const reply = this.replies.get(name);
      if (reply?.canResume) return void reply.resume(response, Number(after));
      return void sendRefusal(response, 400, "That stream has ended, and cannot be resumed.");
    }
    this.stream?.end();
    this.stream = new EventStream(response.setHeader("mcp-session-id", this.id));
  }

  cancel(id: RpcId): void {
    this.client.cancel(id);
  }

  forget(reply: SessionReply): void {
    this.replies.delete(reply.name);
  }

  close(): void {
    this.stream?.end();
    this.client.close();
  }
}
