import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { mapExactNumbers } from "../base/exact-json.js";
import { isObject, type JsonObject, stableJson } from "../base/json.js";
import type { Question } from "../connect/questions.js";

const ANSWER_WAIT_MS = 10 * 60_000;
const MOST_WAITING = 1000;

const textOf = (subject: unknown) => stableJson(mapExactNumbers(subject, String));

/** The client's end of one piece of work, which may span several of its requests. */
export interface Exchange {
  /** The request that is now waiting for the work, if there is one. */
  readonly context: ServerContext | undefined;
  readonly signal: AbortSignal;
  ask(question: Question, key?: string): Promise<JsonObject>;
}

class Suspendable implements Exchange {
  context: ServerContext | undefined;
  readonly questions = new Map<string, { question: Question; answer(response: JsonObject): void }>();
  readonly result: Promise<unknown>;
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  readonly abort = () => this.controller.abort();
  private onQuestion: (() => void) | undefined;
  private readonly unusedAnswers: Map<string, unknown>;

  constructor(context: ServerContext, work: (exchange: Exchange) => Promise<unknown>) {
    this.context = context;
    this.unusedAnswers = new Map(Object.entries(context.mcpReq.inputResponses ?? {}));
    this.result = work(this);
  }

  /** The gateway's own questions have no key, and get one that no client can answer ahead of seeing it. */
  ask(question: Question, key: string = randomUUID()): Promise<JsonObject> {
    const early = this.unusedAnswers.get(key);
    this.unusedAnswers.delete(key);
    if (isObject(early)) return Promise.resolve(early);
    return new Promise((answer) => {
      this.questions.set(key, { question, answer });
      this.onQuestion?.();
    });
  }

  take(responses: JsonObject = {}): void {
    for (const [key, { answer }] of this.questions) {
      const response = Object.hasOwn(responses, key) ? responses[key] : undefined;
      if (!isObject(response)) continue;
      this.questions.delete(key);
      answer(response);
    }
  }

  /** The work's result, or undefined once it has questions. */
  outcome(): Promise<unknown> {
    return new Promise((resolve, reject) => {
      // Questions that are asked together are put together.
      this.onQuestion = () => void nextTurn().then(() => resolve(undefined));
      if (this.questions.size > 0) this.onQuestion();
      this.result.then(resolve, reject);
    });
  }
}

/**
 * Protocol 2026-07-28 has a client answer questions by sending its request again. The work waits here meanwhile,
 * so that it is never started twice, whichever era its server speaks.
 */
export class Rounds {
  private readonly waiting = new Map<string, { work: Suspendable; subject: string; expiry: NodeJS.Timeout }>();

  /** `subject` is what was asked for. A state is good once, and only for the same subject. */
  async run<T>(
    context: ServerContext,
    subject: unknown,
    start: (exchange: Exchange) => Promise<T>,
  ): Promise<T | InputRequiredResult> {
    const { signal, inputResponses } = context.mcpReq;
    const state = context.mcpReq.requestState<string>();
    signal.throwIfAborted();
    const work = state === undefined ? new Suspendable(context, start) : this.resume(state, subject);
    work.context = context;
    work.take(inputResponses);
    signal.addEventListener("abort", work.abort);
    try {
      const result = await work.outcome();
      return result === undefined ? this.suspend(work, subject) : (result as T);
    } finally {
      work.context = undefined;
      signal.removeEventListener("abort", work.abort);
    }
  }

  close(): void {
    for (const state of this.waiting.keys()) this.release(state)?.abort();
  }

  private suspend(work: Suspendable, subject: unknown): InputRequiredResult {
    const [oldest] = this.waiting.keys();
    if (oldest && this.waiting.size >= MOST_WAITING) this.release(oldest)?.abort();
    const requestState = randomUUID();
    const expiry = setTimeout(() => this.release(requestState)?.abort(), ANSWER_WAIT_MS).unref();
    this.waiting.set(requestState, { work, subject: textOf(subject), expiry });
    const inputRequests = Object.fromEntries([...work.questions].map(([key, { question }]) => [key, question]));
    return { resultType: "input_required", inputRequests, requestState } as InputRequiredResult;
  }

  private resume(state: string, subject: unknown): Suspendable {
    const work = this.waiting.get(state)?.subject === textOf(subject) && this.release(state);
    if (work) return work;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, "The requestState is unknown, used or expired.");
  }

  private release(state: string): Suspendable | undefined {
    const found = this.waiting.get(state);
    this.waiting.delete(state);
    clearTimeout(found?.expiry);
    return found?.work;
  }
}
