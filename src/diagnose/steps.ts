import { asHostError, type HostError } from "../base/errors.js";

export interface DebugStep {
  name: string;
  verdict: "passed" | "warning" | "skipped" | "failed";
  ms?: number;
  message: string;
  hint?: string;
}

type Finding = string | Pick<DebugStep, "verdict" | "message" | "hint">;

const SERVERS_FAULT = "The fault is in the server, or a proxy before it. Check its log, or try again later.";

/** Runs steps in order, and none after the first failure. */
export class DebugSteps {
  readonly done: DebugStep[] = [];

  constructor(private readonly onStep: (step: DebugStep) => void) {}

  get hasFailed(): boolean {
    return this.done.some(({ verdict }) => verdict === "failed");
  }

  /** `onError` is the verdict if `work` throws. */
  async run(
    name: string,
    work: () => Finding | Promise<Finding>,
    onError: DebugStep["verdict"] = "failed",
  ): Promise<void> {
    if (this.hasFailed) return;
    const began = performance.now();
    let finding: Finding;
    try {
      finding = await work();
    } catch (thrown) {
      const error: HostError = asHostError(thrown);
      if (error.code === "cancelled") throw error;
      // Someone who is reading this has no use for the advice to run it.
      const advice = error.hint?.replace(/(?:[\w ]+, run|Run): mcp debug .*/, "").trim();
      const hint = advice || ((error.details.httpStatus ?? 0) >= 500 ? SERVERS_FAULT : undefined);
      finding = {
        verdict: onError,
        message: error.message,
        hint: onError === "skipped" ? undefined : hint,
      };
    }
    const found = typeof finding === "string" ? { verdict: "passed" as const, message: finding } : finding;
    this.add({ name, ms: found.verdict === "skipped" ? undefined : Math.round(performance.now() - began), ...found });
  }

  /** For what is worth saying even after a failure. */
  add(step: DebugStep): void {
    this.done.push(step);
    this.onStep(step);
  }
}

export function skipped(message: string): Finding {
  return { verdict: "skipped", message };
}
