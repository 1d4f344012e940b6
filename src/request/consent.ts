import { HostError } from "../base/errors.js";
import { fingerprint, type JsonObject } from "../base/json.js";
import { unlessAborted } from "../base/waiting.js";
import type { ServerEntry } from "../config/model.js";
import { describeRule } from "../config/rules.js";
import { askingRules, type Verdict } from "../permission/evaluate.js";
import type { ConfigView } from "../routing/config-view.js";
import { isManaged, nobodyToAsk } from "../routing/refusal.js";
import type { ReloadedParts } from "../routing/tools.js";
import type { Approvable } from "../trust/approvals.js";
import type { FromCaller } from "./request.js";

export interface Attempt {
  id: string;
  arguments: JsonObject;
  /** What would carry it out. "Always" answers one rule about that, and lapses when either changes. */
  identity: string;
}

export function identityOf({ fields }: ServerEntry): string {
  return fingerprint([fields.command, fields.url]);
}

/** What answering "always" stores. */
function standingConsent(id: string, { rule }: Verdict, identity: string): Approvable {
  return { kind: "always", name: `${id} ${rule ? describeRule(rule) : ""}`, content: identity };
}

/** The question to put: that of an `ask` rule which has not been answered with "always", if there is one. */
export function openQuestion(
  verdict: Verdict,
  { id, identity }: Pick<Attempt, "id" | "identity">,
  { approvals }: ConfigView,
): Verdict | undefined {
  if (verdict.action !== "ask") return undefined;
  return [verdict, ...askingRules(verdict).map((rule): Verdict => ({ action: "ask", rule }))].find(
    (one) => isManaged(one) || !approvals.has(standingConsent(id, one, identity)),
  );
}

/** Puts an `ask` to the caller, and throws `denied` unless the answer is yes. */
export async function askConsent(
  { caller, interaction: { ask }, signal }: FromCaller,
  verdict: Verdict,
  { id, arguments: args, identity }: Attempt,
  current: ReloadedParts,
): Promise<void> {
  if (!ask) throw nobodyToAsk(id, verdict, current.snapshot, caller.kind === "person");
  const answer = await unlessAborted(ask({ id, arguments: args, reason: current.verdicts.explain(verdict) }), signal);
  if (answer !== "once" && answer !== "always") throw new HostError("denied", `The call to ${id} was rejected.`);
  if (answer === "always" && !isManaged(verdict))
    await current.snapshot.approvals.approve([standingConsent(id, verdict, identity)]);
}
