import { HostError } from "../base/errors.js";
import { describePlace } from "../config/load.js";
import { isAdministrators, type Rule } from "../config/model.js";
import { describeRule } from "../config/rules.js";
import { ASK_ADMINISTRATOR } from "../permission/admission.js";
import type { Verdict } from "../permission/evaluate.js";
import type { ConfigView } from "./config-view.js";

const REVIEW_CHANGE = "The project's rules have changed since. To review the change, the user can run: mcp trust";

const APPROVE_FOLDER =
  "That project's rules hold here until this folder is approved. To review it, the user can run: mcp trust";

/** For a rule that holds only until the next approval. */
function approvalHint(rule: Rule | undefined): string | undefined {
  return rule?.formerProject ? APPROVE_FOLDER : rule?.isAsApproved && REVIEW_CHANGE;
}

/** The rule that decided, with its file and line. */
export function explainVerdict({ action, rule }: Verdict, { places }: ConfigView): string {
  if (!rule) return `no rule matches, so the default is ${action}`;
  const whose = isAdministrators(rule.origin) ? "your administrator's rule " : "";
  const where = rule.formerProject ? ` in the project ${rule.formerProject}` : "";
  return `${whose}${describeRule(rule)} at ${describePlace(rule.origin, places)}${rule.isAsApproved ? ", as last approved" : ""}${where}`;
}

/** A stored "always" must not answer such a verdict, and no hint may suggest changing its rule. */
export function isManaged({ rule }: Verdict): boolean {
  return rule !== undefined && isAdministrators(rule.origin);
}

export function refusal(id: string, verdict: Verdict, view: ConfigView): HostError {
  const message = `${id} is denied by ${explainVerdict(verdict, view)}.`;
  if (isManaged(verdict)) return new HostError("denied", message, { hint: ASK_ADMINISTRATOR });
  const hint = approvalHint(verdict.rule);
  if (hint) return new HostError("denied", message, { hint });
  const mayChange = view.hasUnapprovedRules && verdict.rule?.origin.scope !== "project";
  return new HostError("denied", message, {
    hint: `To allow it, change that rule.${mayChange ? " The project's own rules can only tighten until you run: mcp trust" : ""}`,
  });
}

/** For an `ask` with nobody to answer it. `canPassYes` is for a person's own command. */
export function nobodyToAsk(id: string, verdict: Verdict, view: ConfigView, canPassYes: boolean): HostError {
  const message = `${id} needs your consent (${explainVerdict(verdict, view)}), and there is nobody to ask.`;
  const denied = (hint: string) => new HostError("denied", message, { hint });
  const answer = canPassYes ? "Pass --yes." : "Use a client that can ask.";
  if (isManaged(verdict)) return denied(answer);
  const hint = approvalHint(verdict.rule);
  if (hint) return denied(`${answer} ${hint}`);
  return denied(
    canPassYes
      ? 'Pass --yes, or change that rule to "allow".'
      : 'The user can change that rule to "allow", or use a client that can ask.',
  );
}
