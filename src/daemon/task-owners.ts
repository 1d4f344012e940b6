import { isObject, type JsonObject } from "../base/json.js";
import { idKey } from "../protocol/codec.js";
import { TASK_ENDINGS } from "../protocol/revisions.js";
import type { AttachedCaller } from "./attached-caller.js";
import type { Forwarded } from "./forwarded-requests.js";

/** An ended task's result may still be fetched, so it keeps its owner until this many have ended after it. */
const MOST_ENDED = 10_000;

/** The task that a result announces, in the form of either era. */
export function createdTask(result: unknown): (JsonObject & { taskId: string }) | undefined {
  if (!isObject(result)) return undefined;
  const task = result.resultType === "task" ? result : result.task;
  return isObject(task) && typeof task.taskId === "string" ? (task as JsonObject & { taskId: string }) : undefined;
}

/** Each task of a shared server, with the request that made it. Only that request's caller may see or touch it. */
export class TaskOwners {
  private readonly running = new Map<unknown, Forwarded>();
  private readonly ended = new Map<unknown, Forwarded>();
  private readonly byToken = new Map<string, Forwarded>();

  get busyCallers(): AttachedCaller[] {
    return Array.from(this.running.values(), ({ caller }) => caller);
  }

  add(taskId: string, request: Forwarded): void {
    this.running.set(taskId, request);
    this.byToken.set(idKey(request.id), request);
  }

  ownerOf(taskId: unknown): AttachedCaller | undefined {
    return (this.running.get(taskId) ?? this.ended.get(taskId))?.caller;
  }

  /** A task goes on using the progress token of its request. */
  byProgressToken(token: unknown): Forwarded | undefined {
    return this.byToken.get(idKey(token));
  }

  noteStatus({ taskId, status }: JsonObject): void {
    if (TASK_ENDINGS.includes(status)) this.end(taskId);
  }

  end(taskId: unknown): void {
    const request = this.running.get(taskId);
    if (!request) return;
    this.running.delete(taskId);
    this.byToken.delete(idKey(request.id));
    this.ended.set(taskId, request);
    if (this.ended.size > MOST_ENDED) this.ended.delete(this.ended.keys().next().value);
  }

  /** Forgets the caller, and gives the tasks that it leaves running. */
  leftBy(caller: AttachedCaller): [taskId: unknown, request: Forwarded][] {
    const left = [...this.running].filter(([, request]) => request.caller === caller);
    for (const [taskId] of left) this.end(taskId);
    for (const [taskId, request] of this.ended) if (request.caller === caller) this.ended.delete(taskId);
    return left;
  }
}
