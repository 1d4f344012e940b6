import { asText } from "../../base/words.js";
import { parseDocument, valueAt } from "../document.js";
import { type EntryLayer, isDefining } from "../model.js";
import { parseToml } from "../toml.js";
import type { Dialect } from "./dialect.js";
import { spaceSeparated } from "./draft.js";
import { readPolicies } from "./gemini-policy.js";
import { addDotenvVariables } from "./gemini-variables.js";
import { listAt } from "./lists.js";
import { shellVariable } from "./variables.js";

export const gemini: Dialect = {
  root: "mcpServers",
  parse: (text, { kind }) => (kind ? parseToml(text) : parseDocument(text)),
  variable: shellVariable,
  hasBareVariables: true,

  adapt(draft) {
    if ("httpUrl" in draft.fields) draft.fields.type = "http";
    draft.move("httpUrl", "url");
    draft.move("oauth.scopes", "oauth.scope", spaceSeparated);
    if (draft.take("oauth.enabled") === false) draft.fields.oauth = false;
    // It lets a tool be listed with its parameters, as in "echo(text)".
    const { includeTools } = draft.fields;
    if (Array.isArray(includeTools)) draft.fields.includeTools = includeTools.map((name) => asText(name).split("(")[0]);
    if (draft.fields.trust === false) draft.take("trust");
  },

  finish(sections, places) {
    const folded = (name: unknown) => asText(name).trim().toLowerCase();
    const settings = sections.filter((section) => section.holdsServers !== false);
    const switches = sections.filter((section) => section.holdsServers === false && !section.kind);
    const excluded = settings.flatMap((section) => listAt(section, ["mcp", "excluded"])).map(folded);
    const allowLists = settings
      .map((section) => listAt(section, ["mcp", "allowed"]).map(folded))
      .filter((list) => list.length > 0);
    const hidden = settings
      .flatMap((section) => [...listAt(section, ["tools", "exclude"]), ...listAt(section, ["excludeTools"])])
      .map(asText);
    for (const entry of settings.flatMap(({ layer }) => layer.entries)) {
      hideTools(entry, hidden);
      const name = folded(entry.name);
      const isOff = switches.some(({ document }) => valueAt(document.value, [name, "enabled"]) === false);
      if (isOff || excluded.includes(name) || allowLists.some((list) => !list.includes(name)))
        entry.fields.enabled = false;
    }
    const servers = new Set(settings.flatMap(({ layer }) => layer.entries.map(({ name }) => name)));
    const policies = sections.filter(({ kind }) => kind === "policy" || kind === "adminPolicy");
    readPolicies(policies, settings, [...servers]);
    for (const { layer } of settings) addDotenvVariables(layer, places);
  },
};

/** Its list for all tools takes a server's tool by its own name, as `mcp_SERVER_TOOL`, or as the older `SERVER__TOOL`. */
function hideTools(entry: EntryLayer, hidden: string[]): void {
  const tools = hidden.flatMap((name) => {
    const prefix = [`mcp_${entry.name}_`, `${entry.name}__`].find((start) => name.startsWith(start));
    if (prefix) return name.slice(prefix.length);
    if (name === "mcp_*") return "*";
    return /^mcp_|__/.test(name) ? [] : name;
  });
  // Anything else limits a built-in tool's arguments, as "run_shell_command(rm)" does.
  const names = tools.filter((name) => /^[\w.*-]+$/.test(name));
  if (names.length > 0 && isDefining(entry))
    entry.fields.excludeTools = [entry.fields.excludeTools ?? [], names].flat();
}
