import { matchesWildcard } from "../../base/wildcard.js";
import { valueAt } from "../document.js";
import type { Action, EntryLayer, JsonPath, Layer, Rule } from "../model.js";
import type { ReadSection } from "./dialect.js";

/** A list of rules or switches. One that is not a list is a problem, since it was meant to forbid something. */
export function listAt({ document, layer, holdsRules }: ReadSection, path: JsonPath): unknown[] {
  const list = valueAt(document.value, path) ?? [];
  if (Array.isArray(list)) return list;
  const message = `"${path.at(-1)}" must be a list: [ … ].`;
  const severity = holdsRules ? "fatal" : "entry";
  layer.problems.push({ file: layer.file, line: document.lineOf(path), message, severity });
  return [];
}

/** Adds another host's rule for a server's tool. Either name may hold a `*`. */
export function restrict(layer: Layer, action: "ask" | "deny", server: string, tool: string, line: number): Rule {
  return restrictIds(layer, action, server, `${server}_${tool}`, line);
}

/** The same for a pattern of whole ids. */
export function restrictIds(layer: Layer, action: "ask" | "deny", server: string, ids: string, line: number): Rule {
  const origin = { file: layer.file, line, scope: layer.scope };
  const rule = { pattern: asInId(ids), server: asInId(server), argument: "*", action, origin };
  layer.restrictions.push(rule);
  return rule;
}

/** A rule of a host in which the highest of those that match decides. */
export interface RankedRule {
  layer: Layer;
  line: number;
  action: Action;
  server: string;
  tool: string;
  rank: number;
  /** It holds for every call of its tools, and so can make an exception to a lower rule. */
  mayLift: boolean;
}

/** Our restrictions apply in any order, so each is told which tools a higher, looser rule takes from it. */
export function restrictByRank(rules: RankedRule[]): void {
  for (const { layer, line, action, server, tool, rank } of rules) {
    if (action === "allow") continue;
    const lifted = rules
      .filter((other) => other.mayLift && other.rank > rank && other.server === server)
      .filter((other) => other.action !== action && other.action !== "deny")
      .filter((other) => other.layer.scope !== "project" || layer.scope === "project")
      .filter((other) => other.layer.scope === "managed" || layer.scope !== "managed")
      .map((other) => other.tool);
    if (lifted.includes("*") || lifted.includes(tool)) continue;
    const except = lifted.filter((name) => matchesWildcard(tool, name)).map((name) => asInId(`${server}_${name}`));
    const rule = restrict(layer, action, server, tool, line);
    if (except.length > 0) rule.except = [...new Set(except)];
  }
}

/** Switches an entry off on behalf of another file of its host. */
export function forbid(entry: EntryLayer, { layer, scope, path }: ReadSection): void {
  entry.fields.enabled = false;
  entry.hasOutsideSwitch = true;
  layer.switchesOff = [...(layer.switchesOff ?? []), entry.name];
  // Any layer above could switch it on again.
  if (scope === "managed") entry.fault = { line: entry.lineOf([]), message: `it is forbidden by ${path}.` };
}

function asInId(name: string): string {
  return name.replace(/[^A-Za-z0-9_*-]/g, "_");
}
