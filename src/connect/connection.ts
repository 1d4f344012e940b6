import { EventEmitter } from "node:events";
import type { CallToolResult, LoggingLevel, Tool } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { asNumber, isObject, type JsonObject } from "../base/json.js";
import { within } from "../base/waiting.js";
import { asText } from "../base/words.js";
import { idKey, type RpcCall } from "../protocol/codec.js";
import { toolResultOf, withoutMeta } from "../protocol/results.js";
import { META, MODERN_PROTOCOL, RPC_CODES } from "../protocol/revisions.js";
import { Calls } from "./calls.js";
import type { Channel } from "./channel.js";
import { asHalfDone, CALLING, timedOut, translateFailure } from "./failures.js";
import type { ServerDescription } from "./handshake.js";
import { argumentHeaders } from "./http/headers.js";
import type { Launch } from "./launch.js";
import { Operation, type RequestControls } from "./operation.js";
import { ELICIT, rootsOf, UNANSWERED } from "./questions.js";
import type { RpcClient } from "./rpc-client.js";

export type ListKind = "tools" | "resources" | "prompts";

export interface ConnectionEvents {
  onListChanged(kind: ListKind): void;
}

export interface Subscription {
  closed: Promise<unknown>;
  close(): void;
}

const LIST_KINDS: ListKind[] = ["tools", "resources", "prompts"];
const LOG_LEVELS: LoggingLevel[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
/** The statuses with which a server turns down a session, or a revision, that it does not have. */
const NOT_UNDERSTOOD = [400, 404, 405];

/** A negotiated session with one server. Every failure leaves it as a HostError. */
export class Connection {
  readonly events = new EventEmitter<{ resourceUpdated: [uri: string]; closed: [] }>().setMaxListeners(0);
  private readonly operations = new Set<Operation>();
  private readonly calls = new Calls();
  private readonly acknowledgements = new Map<string, () => void>();
  private lastProgressToken = 0;
  private isOutdated = false;
  private closing: Promise<void> | undefined;
  private onIdle: (() => void) | undefined;

  /** `era` is the newest that the server is known to speak. */
  constructor(
    private readonly rpc: RpcClient<Operation>,
    readonly launch: Launch,
    readonly server: ServerDescription,
    readonly era: "legacy" | "modern" | undefined,
    private readonly listeners: ConnectionEvents,
  ) {
    rpc.handlers = {
      onRequest: (method, params, cause) => this.onRequest(method, params, cause),
      onNotification: (method, params, cause) => this.onNotification(method, params, cause),
      ownerOf: (call) => this.ownerOf(call),
      onClose: () => this.events.emit("closed"),
    };
  }

  get channel(): Channel {
    return this.rpc.channel;
  }

  get isOpen(): boolean {
    return !this.rpc.isClosed;
  }

  get isModern(): boolean {
    return this.server.protocol === MODERN_PROTOCOL;
  }

  /** A modern server announces changes only on request. Resolves when that subscription ends. */
  async followChanges(): Promise<void> {
    const kinds = LIST_KINDS.filter((kind) => this.server.capabilities[kind]?.listChanged);
    if (!this.isModern || kinds.length === 0) return new Promise(() => {});
    await (await this.listen(Object.fromEntries(kinds.map((kind) => [`${kind}ListChanged`, true])))).closed;
  }

  /** Opens a 2026-07-28 subscription, and resolves once the server has acknowledged it. */
  async listen(notifications: JsonObject, catalog = this.launch.timeouts.catalog): Promise<Subscription> {
    const controller = new AbortController();
    const operation = new Operation(this.rpc, this.launch, true, { signal: controller.signal }, undefined);
    let [key, acknowledge] = ["", () => {}];
    const acknowledged = new Promise<void>((resolve) => {
      acknowledge = resolve;
    });
    const onSent = (id: number) => {
      key = idKey(id);
      this.acknowledgements.set(key, acknowledge);
    };
    const stream = operation.send("subscriptions/listen", { notifications }, { onSent });
    try {
      await within(catalog, Promise.race([acknowledged, stream]), () => {
        throw timedOut("no answer within", catalog, "catalog");
      });
      return { closed: stream.catch(() => {}), close: () => controller.abort() };
    } catch (thrown) {
      controller.abort();
      throw translateFailure(thrown, "subscribing", this.channel);
    } finally {
      this.acknowledgements.delete(key);
    }
  }

  /** A request whose result comes back as the server sent it. */
  send(method: string, params: JsonObject, phase: string, controls: RequestControls = {}): Promise<JsonObject> {
    return this.run(phase, controls, async (operation) => {
      const result = completed(await operation.inRounds(method, params), method);
      if (isObject(result)) return result;
      throw new HostError("protocol", `Its answer to ${method} is not an object.`);
    });
  }

  callTool(tool: Tool, args: JsonObject, controls: RequestControls): Promise<CallToolResult> {
    const params = { name: tool.name, arguments: args };
    const call = async (operation: Operation) => {
      if (this.needsTask(tool)) return (await import("./tasks.js")).callAsTask(operation, params);
      const headers = this.isModern && this.channel.kind === "http" ? argumentHeaders(tool.inputSchema, args) : {};
      const result = await operation.inRounds("tools/call", params, { headers });
      const isTask = isObject(result) && result.resultType === "task";
      return isTask ? (await import("./tasks.js")).awaitTask(operation, result) : result;
    };
    return this.run(CALLING, controls, async (operation) => toolResultOf(completed(await call(operation), tool.name)));
  }

  /**
   * Whether a request failed unread, because the server has forgotten the session or now speaks another revision.
   * Many servers say so with HTTP 400, which others use for a call that failed halfway, so a harmless request settles it.
   */
  async mustRenegotiate({ code, details }: HostError): Promise<boolean> {
    if (code === "session_expired") return true;
    const isRefusal = ({ httpStatus = 0, rpcCode }: HostError["details"]) =>
      rpcCode === RPC_CODES.unsupportedVersion ||
      (NOT_UNDERSTOOD.includes(httpStatus) && rpcCode !== RPC_CODES.methodNotFound);
    if (!isRefusal(details)) return false;
    if (this.isOutdated) return true;
    const signal = AbortSignal.timeout(this.launch.timeouts.catalog);
    await this.send("tools/list", {}, "checking the session", { signal }).catch((error: HostError) => {
      this.isOutdated ||= isRefusal(error.details);
    });
    return this.isOutdated;
  }

  /** Closes once the requests under way have their answers. */
  async retire(): Promise<void> {
    if (this.operations.size > 0) {
      await new Promise<void>((resolve) => {
        this.onIdle = resolve;
      });
    }
    await this.close();
  }

  close(): Promise<void> {
    this.closing ??= this.rpc.finished().then(() => this.channel.close());
    return this.closing;
  }

  /** A tool that can do without a task is called plainly, which saves the polling. */
  private needsTask({ execution }: Tool): boolean {
    return !this.isModern && execution?.taskSupport === "required" && this.server.capabilities.tasks !== undefined;
  }

  private async run<T>(phase: string, controls: RequestControls, work: (operation: Operation) => Promise<T>) {
    const token = phase === CALLING ? ++this.lastProgressToken : undefined;
    const operation = new Operation(this.rpc, this.launch, this.isModern, controls, token);
    const { signal } = operation;
    this.operations.add(operation);
    if (token !== undefined) this.calls.add(operation);
    try {
      signal.throwIfAborted();
      const result = await work(operation);
      if (operation.stopping) throw operation.stopping;
      return result;
    } catch (thrown) {
      const error = translateFailure(operation.stopping ?? thrown, phase, this.channel);
      throw operation.hasBegun ? asHalfDone(error) : error;
    } finally {
      operation.end();
      this.calls.remove(operation);
      this.operations.delete(operation);
      if (this.operations.size === 0) this.onIdle?.();
    }
  }

  private onRequest(method: string, params: JsonObject, cause: Operation | undefined) {
    if (method === "roots/list" && this.launch.roots) return Promise.resolve(rootsOf(this.launch));
    return method === ELICIT ? this.elicit(params, cause) : undefined;
  }

  private async elicit(params: JsonObject, cause: Operation | undefined): Promise<JsonObject> {
    const related = relatedTask(params);
    const question = { method: ELICIT, params: withoutMeta(params, META.relatedTask) };
    // A question that names no call may be holding up any of them.
    const answering = (related || cause ? [] : this.calls.all).reduce(
      (answer, operation) => operation.waitFor(answer),
      this.askedOf(params, cause)?.answerRequest(question) ?? Promise.resolve<JsonObject>(UNANSWERED),
    );
    return { ...(await answering), ...(related && { _meta: { [META.relatedTask]: related } }) };
  }

  private onNotification(method: string, params: JsonObject, cause: Operation | undefined): void {
    const changed = LIST_KINDS.find((kind) => method === `notifications/${kind}/list_changed`);
    if (changed) this.listeners.onListChanged(changed);
    else if (method === "notifications/progress") this.onProgress(params);
    else if (method === "notifications/message") {
      const level = LOG_LEVELS.find((known) => known === params.level) ?? "info";
      const logger = typeof params.logger === "string" ? params.logger : undefined;
      this.askedOf(params, cause)?.controls.onLog?.({ level, logger, data: params.data ?? null });
    } else if (method === "notifications/resources/updated" && typeof params.uri === "string")
      this.events.emit("resourceUpdated", params.uri);
    else if (method === "notifications/subscriptions/acknowledged" && isObject(params._meta))
      this.acknowledgements.get(idKey(params._meta[META.subscriptionId]))?.();
    else if (method === "notifications/cancelled" && this.isModern) this.rpc.abandon(params.requestId);
  }

  private onProgress({ progressToken, progress, total, message }: JsonObject): void {
    const operation = this.calls.byProgressToken(progressToken);
    if (!operation) return;
    operation.hasProgress = true;
    operation.clock?.progress();
    operation.controls.onProgress?.({
      progress: asNumber(progress) ?? 0,
      ...(asNumber(total) !== undefined && { total: asNumber(total) }),
      ...(typeof message === "string" && { message }),
    });
  }

  private ownerOf({ method, params = {} }: RpcCall): object | undefined {
    const isProgress = method === "notifications/progress";
    return (isProgress ? this.calls.byProgressToken(params.progressToken) : this.askedOf(params))?.controls.caller;
  }

  /** The call that a question or a log message belongs to, if that can be told. */
  private askedOf(params: JsonObject, cause?: Operation): Operation | undefined {
    const related = relatedTask(params);
    return related
      ? this.calls.all.find(({ taskId }) => taskId === related.taskId)
      : (cause ?? this.calls.likelyCause());
  }
}

function relatedTask({ _meta }: JsonObject): JsonObject | undefined {
  const related = isObject(_meta) ? _meta[META.relatedTask] : undefined;
  return isObject(related) && typeof related.taskId === "string" ? related : undefined;
}

/** A result without a type is complete. */
function completed(result: unknown, asked: string): unknown {
  if (!isObject(result) || result.resultType === undefined) return result;
  const { resultType, ...rest } = result;
  if (resultType === "complete" || "content" in rest || "structuredContent" in rest) return rest;
  throw new HostError("protocol", `Its answer to ${asked} is of a type that was not agreed: ${asText(resultType)}.`);
}
