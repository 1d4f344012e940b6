import { isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { parseToml } from "../toml.js";
import { applyRequirements } from "./codex-requirements.js";
import type { Dialect } from "./dialect.js";
import { type Draft, fromSeconds, spaceSeparated } from "./draft.js";
import { restrictByRank } from "./lists.js";

const NEVER_ASKS: unknown[] = ["auto", "approve"];

export const codex: Dialect = {
  root: "mcp_servers",
  parse: parseToml,
  mergesEntries: true,

  adapt(draft) {
    draft.move("env_vars", "inheritEnv", (names) =>
      Array.isArray(names) ? names.map((name) => (isObject(name) ? name.name : name)) : names,
    );
    draft.move("http_headers", "headers");
    draft.move("env_http_headers", "headers", (variables) => {
      if (!isObject(variables)) return variables;
      const headers = Object.entries(variables).map(([header, name]) => [header, `{env:${asText(name)}}`]);
      return { ...(isObject(draft.fields.headers) ? draft.fields.headers : {}), ...Object.fromEntries(headers) };
    });
    draft.move("bearer_token_env_var", "headers.Authorization", (name) => `Bearer {env:${asText(name)}}`);
    if (draft.take("bearer_token") !== undefined)
      draft.fail(["bearer_token"], 'Codex refuses "bearer_token". Name a variable in "bearer_token_env_var".');
    draft.move("http_headers_helper", "headersHelper");
    const auth = draft.take("auth");
    if (auth !== undefined && auth !== "oauth")
      draft.fail(["auth"], `"auth" is "${asText(auth)}", a login that only Codex has.`);
    draft.move("scopes", "oauth.scope", spaceSeparated);
    draft.move("oauth_resource", "oauth.resource");
    draft.move("startup_timeout_ms", "timeout.startup");
    draft.move("startup_timeout_sec", "timeout.startup", fromSeconds);
    draft.move("tool_timeout_sec", "timeout.execution", fromSeconds);
    draft.move("enabled_tools", "includeTools");
    draft.move("disabled_tools", "excludeTools");
    if (draft.fields.required === false) draft.take("required");
    readApprovalModes(draft);
  },

  finish(sections) {
    for (const section of sections) if (section.holdsServers === false) applyRequirements(section, sections);
  },
};

/** A mode that is not known to run unasked is taken to ask. */
function readApprovalModes(draft: Draft): void {
  const { layer, name: server } = draft;
  const modes: [tool: string, mode: unknown, path: string[]][] = [
    ["*", draft.take("default_tools_approval_mode"), ["default_tools_approval_mode"]],
  ];
  const { tools } = draft.fields;
  for (const [tool, settings] of Object.entries(isObject(tools) ? tools : {})) {
    const { approval_mode: mode, ...rest } = isObject(settings) ? settings : { approval_mode: settings };
    modes.push([tool, mode, ["tools", tool]]);
    for (const key of Object.keys(rest)) draft.note(["tools", tool, key], `"tools.${tool}.${key}" is ignored.`);
  }
  if (isObject(tools)) draft.take("tools");
  restrictByRank(
    modes
      .filter(([, mode]) => mode !== undefined)
      .map(([tool, mode, path]) => ({
        layer,
        line: draft.lineOf(path),
        action: NEVER_ASKS.includes(mode) ? "allow" : "ask",
        server,
        tool,
        rank: tool === "*" ? 0 : 1,
        mayLift: mode === "approve",
      })),
  );
}
