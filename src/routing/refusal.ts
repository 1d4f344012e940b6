import { HostError } from "../base/errors.js";
import { describePlace } from "../config/load.js";
import { describeRule } from "../config/rules.js";
import type { Verdict } from "../permission/evaluate.js";
import type { ConfigView } from "./config-view.js";

/** The rule that decided, with its file and line. */
export function explainVerdict({ action, rule }: Verdict, { places }: ConfigView): string {
  if (!rule) return `no rule matches, so the default is ${action}`;
  return `${describeRule(rule)} at ${describePlace(rule.origin, places)}`;
}

export function refusal(id: string, verdict: Verdict, view: ConfigView): HostError {
  const mayChange = view.hasUnapprovedRules && verdict.rule?.origin.scope !== "project";
  return new HostError("denied", `${id} is denied by ${explainVerdict(verdict, view)}.`, {
    hint: `To allow it, change that rule.${mayChange ? " The project's own rules can only tighten until you run: mcp trust" : ""}`,
  });
}

/** For an `ask` with nobody to answer it. `canPassYes` is for a person's own command. */
export function nobodyToAsk(id: string, verdict: Verdict, view: ConfigView, canPassYes: boolean): HostError {
  const message = `${id} needs your consent (${explainVerdict(verdict, view)}), and there is nobody to ask.`;
  return new HostError("denied", message, {
    hint: canPassYes
      ? 'Pass --yes, or change that rule to "allow".'
      : 'The user can change that rule to "allow", or use a client that can ask.',
  });
}
