import { HostError } from "../base/errors.js";
import { fingerprint, type JsonObject } from "../base/json.js";
import { unlessAborted } from "../base/waiting.js";
import type { ServerEntry } from "../config/model.js";
import { describeRule } from "../config/rules.js";
import type { RequestControls } from "../connect/operation.js";
import type { Verdict } from "../permission/evaluate.js";
import { nobodyToAsk } from "../routing/refusal.js";
import type { Approvable } from "../trust/approvals.js";
import type { Host } from "./host.js";

export interface PermissionQuestion {
  id: string;
  arguments: JsonObject;
  /** The rule that says to ask, with its file and line. */
  reason: string;
}

export type Consent = "once" | "always" | "reject";

export interface CallControls extends RequestControls {
  /** Without it, a call that needs asking is refused. */
  ask?: (question: PermissionQuestion) => Promise<Consent>;
  /** The caller is a model: its arguments are converted, and the result passes the output limit. */
  forModel?: boolean;
  /** Sends arguments that look wrong. The rules still apply. */
  skipsValidation?: boolean;
}

export interface Attempt {
  id: string;
  arguments: JsonObject;
  /** What would carry it out. "Always" answers one rule about that, and lapses when either changes. */
  identity(): string;
}

export function identityOf({ fields }: ServerEntry): string {
  return fingerprint([fields.command, fields.url]);
}

/** What answering "always" stores. */
export function standingConsent(id: string, { rule }: Verdict, identity: string): Approvable {
  return { kind: "always", name: `${id} ${rule ? describeRule(rule) : ""}`, content: identity };
}

/** Throws `denied` unless the verdict allows the attempt, or the user does. */
export async function enforce(host: Host, verdict: Verdict, attempt: Attempt, controls: CallControls): Promise<void> {
  if (verdict.action === "allow") return;
  const { id } = attempt;
  if (verdict.action === "deny") throw host.verdicts.refusal(id, verdict);
  const { approvals } = host.snapshot;
  const reason = host.verdicts.explain(verdict);
  const standing = standingConsent(id, verdict, attempt.identity());
  if (approvals.has(standing)) return;
  if (!controls.ask) throw nobodyToAsk(id, verdict, host.snapshot, !controls.forModel);
  const answer = await unlessAborted(controls.ask({ id, arguments: attempt.arguments, reason }), controls.signal);
  if (answer === "always") await approvals.approve([standing]);
  else if (answer !== "once") throw new HostError("denied", `The call to ${id} was rejected.`);
}
