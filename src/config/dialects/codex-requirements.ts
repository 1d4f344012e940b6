import { isObject, type JsonObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import type { EntryLayer } from "../model.js";
import type { ReadSection } from "./dialect.js";
import { forbid } from "./lists.js";

/** Where requirements.toml has `mcp_servers`, a server runs only under a name and an identity that it lists. */
export function applyRequirements(requirements: ReadSection, sections: ReadSection[]): void {
  const listed = requirements.document.value.mcp_servers;
  if (listed === undefined) return;
  const byName = new Map<string, { entries: EntryLayer[]; written: JsonObject }>();
  for (const { layer, document } of sections) {
    for (const entry of layer.entries) {
      const [lower, written] = [byName.get(entry.name), valueAt(document.value, entry.path ?? [])];
      byName.set(entry.name, {
        entries: [...(lower?.entries ?? []), entry],
        written: { ...lower?.written, ...(isObject(written) ? written : {}) },
      });
    }
  }
  for (const [name, { entries, written }] of byName) {
    if (hasIdentity(written, valueAt(listed, [name, "identity"]))) continue;
    for (const entry of entries) forbid(entry, requirements);
  }
}

function hasIdentity({ command, args = [], url }: JsonObject, identity: unknown): boolean {
  if (!isObject(identity)) return false;
  if (command === undefined) return matches(identity.url, url);
  if (!isObject(identity.command)) return identity.command === command;
  const { executable, args: wanted = [] } = identity.command;
  if (executable !== command || !Array.isArray(wanted) || !Array.isArray(args)) return false;
  return wanted.length === args.length && wanted.every((matcher, at) => matches(matcher, args[at]));
}

function matches(matcher: unknown, text: unknown): boolean {
  if (typeof text !== "string") return false;
  if (!isObject(matcher)) return matcher === text;
  const { match, value, expression } = matcher;
  if (match === "exact") return value === text;
  if (match === "prefix") return typeof value === "string" && text.startsWith(value);
  try {
    return match === "regex" && new RegExp(`^(?:${asText(expression)})$`).test(text);
  } catch {
    return false;
  }
}
