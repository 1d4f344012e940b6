import { setTimeout as sleep } from "node:timers/promises";
import { HostError } from "../../base/errors.js";
import { within } from "../../base/waiting.js";
import { decode, idKey, type RpcCall, type RpcId, type RpcMessage } from "../../protocol/codec.js";
import type { Channel, CloseOptions, SendOptions } from "../channel.js";
import { CHECK_THE_URL, excerpt } from "../failures.js";
import { discard, isEventStream, type Resumption, readBody, readEvents, statusError } from "./bodies.js";
import { HttpEndpoint } from "./endpoint.js";
import { standardHeaders } from "./headers.js";

const SESSION = "mcp-session-id";
const GOODBYE_MS = 500;
/** How long a reply stream may stay open after its answer. One that ends by itself leaves its socket for reuse. */
const LINGER_MS = 1000;
const MOST_FAILED_RESUMES = 3;
const RETRY_MS = { shortest: 10, usual: 1000, longest: 30_000 };
const SHORT_LIVED_MS = 60_000;
const AWAY = ["unreachable", "outcome_unknown", "timeout", "rate_limited"];

/** Streamable HTTP, of either era. */
export class StreamableChannel extends HttpEndpoint implements Channel {
  readonly kind = "http";

  send(message: RpcMessage, { signal, unless, headers, owner }: SendOptions = {}): Promise<void> {
    return this.exchange(signal, async (own) => {
      const call = "method" in message ? message : undefined;
      const standard = call && standardHeaders(call);
      if (call?.method === "initialize") delete this.sessionHeaders[SESSION];
      const response = await this.post(this.launch.url, message, {
        signal: own.signal,
        unless,
        headers: { ...headers, ...standard },
        owner,
      });
      if (!response.ok) return this.refused(response, standard && call?.id);
      const session = call?.method === "initialize" && response.headers.get(SESSION);
      if (session) this.sessionHeaders[SESSION] = session;
      if (call?.method === "notifications/initialized") void this.listen().catch(() => {});
      if (call?.id === undefined) return discard(response);
      return isEventStream(response) ? this.readStream(response, call.id, own) : this.readWhole(response, call);
    });
  }

  override explain(error: HostError): HostError {
    const { httpStatus, phase } = error.details;
    const isExpired = SESSION in this.sessionHeaders && phase !== "starting" && httpStatus === 404;
    return super.explain(isExpired ? error.with({ code: "session_expired" }) : error);
  }

  override async close({ abrupt }: CloseOptions = {}): Promise<void> {
    const headers = { ...this.sessionHeaders };
    delete this.sessionHeaders[SESSION];
    if (SESSION in headers && !abrupt) {
      const goodbye = this.fetch(this.launch.url, { method: "DELETE", headers, signal: this.closing.signal });
      await within(GOODBYE_MS, goodbye.then(discard), () => {}).catch(() => {});
    }
    await super.close();
  }

  /** Under 2026-07-28, an ordinary JSON-RPC error may come with status 400. */
  private async refused(response: Response, modernId: RpcId | undefined): Promise<void> {
    const error = await statusError(response);
    const [answer] = error.status === 400 && modernId !== undefined ? (decode(error.body) ?? []) : [];
    if (!answer || !("error" in answer) || idKey(answer.id) !== idKey(modernId)) throw error;
    for (const message of this.decode(error.body, modernId) ?? []) this.receiver?.onMessage(message, modernId);
  }

  private async readWhole(response: Response, { id }: RpcCall): Promise<void> {
    const messages = this.decode(await readBody(response), id) ?? [];
    const answers = messages.filter((message) => !("method" in message));
    // The body answers this request, whatever id the server gave it.
    const addressed = (message: RpcMessage) => (answers.length === 1 && message === answers[0] ? { id } : {});
    for (const message of messages) this.receiver?.onMessage({ ...message, ...addressed(message) }, id);
    // After 202, the answer may come on the standalone stream.
    if (answers.length > 0 || response.status === 202) return;
    const type = response.headers.get("content-type") ?? "";
    const fault = /json/i.test(type) ? "Its body is no JSON-RPC message" : `Its content type is ${type || "missing"}`;
    const isOpening = !("mcp-protocol-version" in this.sessionHeaders);
    throw new HostError("protocol", `The answer is not MCP. ${fault}.`, {
      hint: isOpening ? CHECK_THE_URL : undefined,
    });
  }

  /** Reads a reply until it has the answer, and resumes it for as long as the server allows. */
  private async readStream(first: Response, id: RpcId, own: AbortController): Promise<void> {
    const resumption: Resumption = {};
    let lingering: NodeJS.Timeout | undefined;
    let unreadable: string | undefined;
    const onData = (data: string) => {
      const messages = this.decode(data, id);
      if (!messages && data.includes('"jsonrpc"')) unreadable = excerpt(data, 500);
      for (const message of messages ?? []) {
        const isAnswer = !("method" in message) && (message.id === undefined || idKey(message.id) === idKey(id));
        if (isAnswer) lingering ??= setTimeout(() => own.abort(), LINGER_MS).unref();
        this.receiver?.onMessage(isAnswer ? { ...message, id } : message, id);
      }
    };
    for (let response: Response | undefined = first; response; response = await this.resume(resumption, own.signal)) {
      await this.readMessages(response, resumption, onData);
      if (lingering) return clearTimeout(lingering);
      if (unreadable !== undefined) throw new HostError("outcome_unknown", `Its answer is not JSON-RPC: ${unreadable}`);
    }
    throw new HostError("outcome_unknown", "The reply stream ended before the answer came.");
  }

  /** Undefined when the reply cannot be had. No failure here may pass for a request that was never carried out. */
  private async resume(resumption: Resumption, signal: AbortSignal): Promise<Response | undefined> {
    for (let failures = 0; resumption.lastEventId !== undefined && failures < MOST_FAILED_RESUMES; failures++) {
      await sleep(retryMs(resumption), undefined, { signal });
      const response = await this.getStream(signal, resumption.lastEventId).catch(() => undefined);
      if (response?.ok && isEventStream(response)) return response;
      if (response) await discard(response);
      if (response?.status === 404 || response?.status === 405) break;
    }
    return undefined;
  }

  /**
   * The standalone stream is optional, so whatever goes wrong with it reads as "not offered". One that has worked is
   * tried, with a back-off, for as long as its server is away.
   */
  private async listen(): Promise<void> {
    const { signal } = this.closing;
    const resumption: Resumption = {};
    for (let shortLived = 0, hasWorked = false; ; ) {
      const openedAt = performance.now();
      const response = await this.getStream(signal, resumption.lastEventId).catch((error: unknown) => {
        if (!(error instanceof HostError && AWAY.includes(error.code))) throw error;
      });
      if (response?.ok && isEventStream(response)) {
        hasWorked = true;
        await this.readMessages(response, resumption, (data) => {
          for (const message of this.decode(data) ?? []) this.receiver?.onMessage(message);
        });
      } else {
        if (response) await discard(response);
        const isRefused = response !== undefined && response.status < 500;
        if (!hasWorked || (isRefused && resumption.lastEventId === undefined)) return;
        if (isRefused) resumption.lastEventId = undefined;
      }
      shortLived = performance.now() - openedAt < SHORT_LIVED_MS ? shortLived + 1 : 0;
      const backOff = shortLived > 1 ? Math.min(RETRY_MS.longest, 250 * 2 ** shortLived) : 0;
      await sleep(Math.max(backOff, retryMs(resumption)), undefined, { signal });
    }
  }

  /** A stream that breaks is as one that ends. */
  private readMessages(response: Response, resumption: Resumption, onData: (data: string) => void): Promise<void> {
    return readEvents(response, ({ event = "message", data }) => event === "message" && onData(data), resumption).catch(
      (error: unknown) => {
        if (error instanceof HostError) throw error;
      },
    );
  }
}

function retryMs({ retryMs = RETRY_MS.usual }: Resumption): number {
  return Math.min(Math.max(retryMs, RETRY_MS.shortest), 2 ** 31 - 1);
}
