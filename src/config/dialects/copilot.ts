import { basename, join } from "node:path";
import { isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import type { Dialect } from "./dialect.js";
import { spaceSeparated } from "./draft.js";
import { listAt } from "./lists.js";
import { shellVariable } from "./variables.js";

export const copilot: Dialect = {
  root: "mcpServers",
  variable: shellVariable,
  hasBareVariables: true,

  adapt(draft) {
    const { tools, env } = draft.fields;
    if (Array.isArray(tools) && tools.includes("*")) draft.take("tools");
    draft.move("tools", "includeTools");
    // A value that is the name of a set variable stands for that variable.
    if (isObject(env)) {
      for (const [key, value] of Object.entries(env))
        if (typeof value === "string" && /^[A-Z][A-Z\d_]*$/.test(value)) env[key] = `{env:${value}:-${value}}`;
    }
    draft.move("oauthClientId", "oauth.clientId");
    draft.move("oauthClientSecret", "oauth.clientSecret");
    draft.move("oauthScopes", "oauth.scope", spaceSeparated);
    draft.move("auth.redirectPort", "oauth.callbackPort");
  },

  finish(sections) {
    const off = sections.flatMap((section) => listAt(section, ["disabledMcpServers"])).map(asText);
    for (const { path, folder, layer } of sections) {
      // A folder's .github/mcp.json counts only where it has no .mcp.json.
      if (folder && basename(path) === "mcp.json" && sections.some((other) => other.path === join(folder, ".mcp.json")))
        layer.entries = [];
      for (const entry of layer.entries.filter(({ name }) => off.includes(name))) {
        entry.fields.enabled = false;
        entry.hasOutsideSwitch = true;
      }
    }
  },
};
