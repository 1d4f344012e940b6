import { assignIds, type CatalogTool, couldBegin, plainId, sanitize } from "../catalog/ids.js";
import { recalledTool, seenFile } from "../catalog/seen.js";
import { targetOf } from "../config/display.js";
import { definitionOf, type ServerEntry } from "../config/model.js";
import type { ConfigView } from "./config-view.js";

interface Found {
  /** It has no definition unless its server has listed it before. */
  tool: Omit<CatalogTool, "definition"> & Partial<CatalogTool>;
  entry: ServerEntry | undefined;
}

/** The tool that an id stands for, as far as that can be told without starting a server. */
export function toolById(id: string, entries: ServerEntry[], { places, policy }: ConfigView): Found {
  const owners = entries.filter(({ name }) => couldBegin(name, id)).sort((a, b) => b.name.length - a.name.length);
  const listed = owners.flatMap((entry) => {
    const last = entry.enabled ? seenFile(entry.name, places).recall() : undefined;
    const tools = last?.target === targetOf(entry) ? last.tools : [];
    const server = entry.name;
    return tools.map((seen) => ({ server, name: seen.name, plainId: plainId(server, seen.name), seen, entry }));
  });
  const found = assignIds(listed).find((tool) => tool.id === id);
  if (found) return { tool: { ...found, definition: recalledTool(found.seen) }, entry: found.entry };

  const [entry] = owners;
  const server = entry?.name ?? "";
  const name = id.slice(sanitize(server).length + 1);
  // The id has "_" for each character that it cannot hold. A pattern that spells one tells what it was.
  const { excludeTools = [], includeTools = [] } = (entry && definitionOf(entry)) ?? {};
  const spellings = [
    ...[...excludeTools, ...includeTools].map((pattern) => respelt(name, pattern)),
    ...policy.rules.map(({ pattern }) => respelt(id, pattern).slice(id.length - name.length)),
  ];
  return { tool: { id, plainId: id, server, name: spellings.find((other) => other !== name) ?? name }, entry };
}

/** The text with the characters that the pattern has in place of its underscores, if it then matches. */
function respelt(text: string, pattern: string): string {
  if (!/[^\w*?-]/.test(pattern)) return text;
  const tokens = pattern.match(/\*+|[^*]/g) ?? [];
  const groups = tokens.map((token) => (token[0] === "*" ? "(.*)" : token === "?" ? "(.)" : `(${sanitize(token)})`));
  const parts = new RegExp(`^${groups.join("")}$`).exec(text);
  return parts ? tokens.map((token, at) => (/[*?]/.test(token) ? parts[at + 1] : token)).join("") : text;
}
