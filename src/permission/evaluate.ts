import { matchesWildcard } from "../base/wildcard.js";
import type { Action, Rule } from "../config/model.js";

export interface Verdict {
  action: Action;
  /** Absent when no rule matched. */
  rule?: Rule;
}

/** One value of an argument. `unknown` means that it could not be resolved for comparison. */
export type Candidate = (glob: string) => "match" | "miss" | "unknown";

export interface Subject {
  id: string;
  /** The server's name as it is spelt in an id. */
  server?: string;
  /** A server's tool, by the entry's name and the server's own name for it. */
  tool?: { server: string; name: string };
  /** The values of one argument, or without a key of all. Absent when asking whether any call could be permitted. */
  candidates?: (key?: string) => Candidate[];
  /** For `read` rules: `mcp:<server>:<uri>`. */
  resource?: string;
}

const STRICTNESS: Record<Action, number> = { allow: 0, ask: 1, deny: 2 };

/** On a tie, the first that has a rule to show. */
export function stricter(first: Verdict, second: Verdict): Verdict {
  const difference = STRICTNESS[second.action] - STRICTNESS[first.action];
  return difference > 0 || (difference === 0 && !first.rule) ? second : first;
}

export function argumentCondition(rule: Rule): { key: string; glob: string } | undefined {
  const [, key, glob] = /^([^=\s*]+|\*)\s*=\s*(.*)$/s.exec(rule.argument) ?? [];
  return key === undefined || glob === undefined ? undefined : { key, glob };
}

/**
 * The last matching rule wins. Each item of an array argument finds its own last rule, and the strictest of
 * those decides. Without arguments, the answer is `deny` only if every call would be denied.
 */
export function evaluate(rules: Rule[], { id, candidates, resource }: Subject): Verdict {
  const undecided = new Map<string, Candidate[]>();
  let reached: Verdict | undefined;
  let exception: Verdict | undefined;
  const reach = (verdict: Verdict) => {
    reached = reached ? stricter(reached, verdict) : verdict;
  };
  const finish = (base: Verdict) =>
    base.action === "deny" && exception ? exception : reached ? stricter(reached, base) : base;

  for (let at = rules.length - 1; at >= 0; at--) {
    const rule = rules[at];
    if (!rule || !matchesWildcard(rule.pattern, id)) continue;
    const verdict = { action: rule.action, rule };
    // In an address or a command line, "=" is plain text.
    const condition = resource === undefined ? argumentCondition(rule) : undefined;
    if (!condition) {
      if (matchesWildcard(rule.argument, resource ?? "*")) return finish(verdict);
      // A guard that names no argument is held against all of them, so that a slip cannot leave the tool open.
      const isGuard = resource === undefined && rule.action !== "allow";
      if (isGuard && candidates?.().some((candidate) => candidate(rule.argument) !== "miss")) reach(verdict);
    } else if (!candidates) {
      if (rule.action !== "deny") exception ??= verdict;
    } else {
      const values = undecided.get(condition.key) ?? candidates(condition.key);
      const outcomes = values.map((candidate) => candidate(condition.glob));
      const applies = outcomes.includes("match") || (rule.action !== "allow" && outcomes.includes("unknown"));
      if (applies) reach(verdict);
      const rest = values.filter((_, index) => outcomes[index] !== "match");
      if (reached && values.length > 0 && rest.length === 0) return reached;
      undecided.set(condition.key, rest);
    }
  }
  return finish({ action: "allow" });
}
