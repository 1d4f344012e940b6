import { setTimeout as sleep } from "node:timers/promises";
import type { LoggingMessageNotificationParams, Progress } from "@modelcontextprotocol/client";
import { cancelled, HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { unlessAborted } from "../base/waiting.js";
import { figure } from "../base/words.js";
import { isTooDeep } from "../protocol/codec.js";
import { META, MODERN_PROTOCOL } from "../protocol/revisions.js";
import { CallClock } from "./call-clock.js";
import { clientCapabilities, envelope } from "./capabilities.js";
import type { Launch } from "./launch.js";
import { answerQuestion, type Question, type Respondent } from "./questions.js";
import type { RpcClient, RpcOptions } from "./rpc-client.js";

export interface RequestControls extends Respondent {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  onLog?: (message: LoggingMessageNotificationParams) => void;
  /** Equal for requests that one person made. It is `elicit` unless given. */
  caller?: unknown;
}

/** The wait before asking again a server that wanted no input, only time. */
const ROUND_PAUSE_MS = 250;
/** Past this many rounds, questions that are answered at once are paced too. */
const QUICK_ROUNDS = 100;
const ENDLESS_PAUSE_MS = 100;
/** A server that gets no answer this often in a row is not going to do without one. */
const MOST_UNANSWERED_ROUNDS = 3;

/** One caller's request, with every message that it takes: further rounds, polls and the server's questions. */
export class Operation {
  /** Only a call has one. A list has one deadline for all of its pages, which its caller keeps. */
  readonly clock: CallClock | undefined;
  /** The task that the server made of it. */
  taskId: string | undefined;
  /** The server has sent progress of its own. */
  hasProgress = false;
  private readonly controller = new AbortController();
  /** Its reason is a HostError. */
  readonly signal = this.controller.signal;
  private readonly cancel = () => this.controller.abort(cancelled());

  /** `progressToken` is given for a call. */
  constructor(
    readonly rpc: RpcClient<Operation>,
    private readonly launch: Launch,
    private readonly isModern: boolean,
    readonly controls: RequestControls,
    readonly progressToken: number | undefined,
  ) {
    if (progressToken !== undefined) this.clock = new CallClock(launch.timeouts, (why) => this.controller.abort(why));
    if (controls.signal?.aborted) this.cancel();
    controls.signal?.addEventListener("abort", this.cancel);
  }

  /** One request and its answer. */
  async send(method: string, params: JsonObject, options: RpcOptions<Operation> = {}): Promise<unknown> {
    const { relay, onLog } = this.controls;
    const _meta = {
      ...(isObject(params._meta) && params._meta),
      ...(this.isModern && envelope(clientCapabilities(this.launch, MODERN_PROTOCOL, relay))),
      ...(this.isModern && onLog && { [META.logLevel]: "debug" }),
    };
    const sent = Object.keys(_meta).length > 0 ? { ...params, _meta } : params;
    const result = await this.rpc.request(method, sent, { signal: this.signal, context: this, ...options });
    // The items of a list are checked one by one, so that a bad one costs only itself.
    if (method.endsWith("/list") || !isTooDeep(result)) return result;
    const message = `Its answer is nested deeper than the limit of ${figure(LIMITS.messageDepth)} levels.`;
    throw new HostError("limit", message);
  }

  /** The request, sent again for as long as a 2026-07-28 server puts questions in its result or asks for time. */
  async inRounds(method: string, given: JsonObject, options?: RpcOptions<Operation>): Promise<unknown> {
    const { progressToken } = this;
    const params = progressToken === undefined ? given : { ...given, _meta: { progressToken } };
    let answers: JsonObject = {};
    for (let rounds = 1, unanswered = 0; ; rounds++) {
      const result = await this.send(method, { ...params, ...answers }, options);
      if (!this.isModern || !isObject(result) || result.resultType !== "input_required") return result;
      const { inputRequests, requestState } = result;
      const responses = await this.answerAll(inputRequests);
      if (!responses && requestState === undefined)
        throw new HostError("protocol", "The server asked for more input, and did not say what.");
      const isUnanswered = responses && Object.values(responses).every(({ action }) => action === "cancel");
      unanswered = isUnanswered ? unanswered + 1 : 0;
      if (unanswered === MOST_UNANSWERED_ROUNDS) {
        const hint = "Make the call where the question can be answered, such as in a terminal.";
        throw new HostError("tool_error", "The server insists on a question that was not answered.", { hint });
      }
      if (!responses || rounds > QUICK_ROUNDS) await this.pause(responses ? ENDLESS_PAUSE_MS : ROUND_PAUSE_MS);
      answers = { inputResponses: responses, requestState };
    }
  }

  /** The answers to a 2026-07-28 server's `inputRequests`, by their keys. Undefined when there are no questions. */
  async answerAll(questions: unknown): Promise<Record<string, JsonObject> | undefined> {
    const asking = Object.entries(isObject(questions) ? questions : {}).map(
      async ([key, question]) => [key, await this.answer(Object(question) as Question, key)] as const,
    );
    return asking.length > 0 ? Object.fromEntries(await unlessAborted(Promise.all(asking), this.signal)) : undefined;
  }

  answer(question: Question, key?: string): Promise<JsonObject> {
    return this.waitFor(answerQuestion(question, key, this.controls, this.launch));
  }

  /** A wait that the server asked for is not silence. */
  pause(ms: number): Promise<void> {
    return this.waitFor(sleep(ms, undefined, { signal: this.signal }));
  }

  /** Stops the idle limit while something other than the server is awaited. */
  waitFor<T>(work: Promise<T>): Promise<T> {
    return this.clock?.waitFor(work) ?? work;
  }

  end(): void {
    this.clock?.stop();
    this.controls.signal?.removeEventListener("abort", this.cancel);
  }
}
