import type { JsonObject } from "../base/json.js";
import { MOST_ABANDONED, SHORTEST_DOUBT_MS } from "../connect/calls.js";
import { idKey, type RpcId } from "../protocol/codec.js";
import { metaOf } from "../protocol/results.js";
import { META } from "../protocol/revisions.js";
import type { AttachedCaller } from "./attached-caller.js";

/** A caller's request, which the server knows by `id`. That is its progress token too. */
export interface Forwarded {
  id: number;
  caller: AttachedCaller;
  ownId: RpcId;
  ownToken: unknown;
  method: string;
  /** The server may ask or log about it. */
  isCall: boolean;
  /** Under 2026-07-28, what a cancellation in its name must say of its sender. */
  envelope: JsonObject | undefined;
  uri: unknown;
  taskId: unknown;
}

/** These run none of a server's own work. */
const BOOKKEEPING = /\/list$|^(ping$|tasks\/|subscriptions\/|logging\/|resources\/(un)?subscribe$)/;
/** Above the ids of the handshake, to which an answer may still come. */
const FIRST_ID = 100;

/** The requests that a shared server may be working on. */
export class ForwardedRequests {
  private readonly open = new Map<string, Forwarded>();
  private readonly byOwnId = new Map<AttachedCaller, Map<string, Forwarded>>();
  private readonly abandoned = new Map<string, { request: Forwarded; until: number }>();
  /** Until then, the server may be working on a call that there was no room to remember. */
  private forgottenUntil = 0;
  private lastId = FIRST_ID;

  nextId(): number {
    return ++this.lastId;
  }

  add(caller: AttachedCaller, ownId: RpcId, method: string, params: JsonObject): Forwarded {
    const meta = metaOf(params);
    const { [META.protocolVersion]: revision, [META.clientCapabilities]: capabilities } = meta;
    const request = {
      id: this.nextId(),
      caller,
      ownId,
      ownToken: meta.progressToken,
      method,
      isCall: !BOOKKEEPING.test(method),
      envelope: revision ? { [META.protocolVersion]: revision, [META.clientCapabilities]: capabilities } : undefined,
      uri: params.uri,
      taskId: params.taskId,
    };
    this.open.set(idKey(request.id), request);
    const own = this.byOwnId.get(caller) ?? new Map<string, Forwarded>();
    this.byOwnId.set(caller, own.set(idKey(ownId), request));
    return request;
  }

  get(id: unknown): Forwarded | undefined {
    return this.open.get(idKey(id));
  }

  find(caller: AttachedCaller, ownId: unknown): Forwarded | undefined {
    return this.byOwnId.get(caller)?.get(idKey(ownId));
  }

  /** Forgets the caller, and gives the requests that it leaves open. */
  leftBy(caller: AttachedCaller): Forwarded[] {
    const left = [...(this.byOwnId.get(caller)?.values() ?? [])];
    this.byOwnId.delete(caller);
    return left;
  }

  remove(request: Forwarded): void {
    this.open.delete(idKey(request.id));
    this.byOwnId.get(request.caller)?.delete(idKey(request.ownId));
  }

  abandon(request: Forwarded): void {
    this.remove(request);
    if (!request.isCall) return;
    this.abandoned.set(idKey(request.id), { request, until: doubtEnd(request) });
    for (const [key, { until }] of this.abandoned) {
      if (this.abandoned.size <= MOST_ABANDONED) break;
      this.abandoned.delete(key);
      this.forgottenUntil = Math.max(this.forgottenUntil, until);
    }
  }

  /** Progress for an abandoned call shows that the server is still at it. */
  prolong(id: unknown): void {
    const abandoned = this.abandoned.get(idKey(id));
    if (abandoned) abandoned.until = doubtEnd(abandoned.request);
  }

  /** The abandoned call that the server has answered after all. */
  settleLate(id: unknown): Forwarded | undefined {
    const abandoned = this.abandoned.get(idKey(id));
    this.abandoned.delete(idKey(id));
    return abandoned?.request;
  }

  /** Everyone whom a message that names no call could be about. Undefined stands for someone unknown. */
  possibleCauses(): (AttachedCaller | undefined)[] {
    const now = performance.now();
    for (const [key, { until }] of this.abandoned) if (until < now) this.abandoned.delete(key);
    const calls = [...this.open.values(), ...Array.from(this.abandoned.values(), ({ request }) => request)];
    const callers = calls.filter(({ isCall }) => isCall).map(({ caller }) => caller);
    return this.forgottenUntil > now ? [...callers, undefined] : callers;
  }
}

function doubtEnd({ caller }: Forwarded): number {
  return performance.now() + Math.max(SHORTEST_DOUBT_MS, caller.request.launch.timeouts.idle);
}
