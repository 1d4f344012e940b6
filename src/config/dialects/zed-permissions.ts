import { isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import type { Action, JsonPath } from "../model.js";
import type { ReadSection } from "./dialect.js";
import { type RankedRule, restrictByRank } from "./lists.js";

const MODES = new Map<unknown, Action>([
  ["allow", "allow"],
  ["confirm", "ask"],
  ["deny", "deny"],
]);

/** `servers` are Zed's own, to which a rule for every server is confined. */
export function readZedPermissions({ document, layer }: ReadSection, servers: string[]): void {
  const at = (path: JsonPath) => valueAt(document.value, path);
  const keysAt = (path: JsonPath) => {
    const holder = at(path);
    return isObject(holder) ? Object.keys(holder) : [];
  };
  // A tool's own setting outranks the one for all tools.
  const rule = (path: JsonPath, action: Action, server: string, tool = "*"): RankedRule => ({
    layer,
    line: document.lineOf(path),
    action,
    server,
    tool,
    rank: tool === "*" ? 0 : 1,
    mayLift: true,
  });
  const modeAt = (path: JsonPath): Action[] => {
    const action = MODES.get(at(path));
    if (action) return [action];
    const message = `"${path.at(-1)}" must be "allow", "confirm" or "deny".`;
    if (at(path) != null)
      layer.problems.push({ file: layer.file, line: document.lineOf(path), message, severity: "fatal" });
    return [];
  };

  const permissions = ["agent", "tool_permissions"];
  const forAll = [...permissions, "default"];
  restrictByRank([
    ...modeAt(forAll).flatMap((action) => servers.map((server) => rule(forAll, action, server))),
    ...keysAt([...permissions, "tools"]).flatMap((key) => {
      const [, server, tool] = /^mcp:(.+):([^:]+)$/.exec(key) ?? [];
      const path = [...permissions, "tools", key, "default"];
      return server ? modeAt(path).map((action) => rule(path, action, server, tool)) : [];
    }),
  ]);

  const profile = ["agent", "profiles", asText(at(["agent", "default_profile"]) ?? "write")];
  const enablesAll = [...profile, "enable_all_context_servers"];
  restrictByRank([
    ...(at(enablesAll) === false ? servers.map((server) => rule(enablesAll, "deny", server)) : []),
    ...keysAt([...profile, "context_servers"]).flatMap((server) => {
      const tools = [...profile, "context_servers", server, "tools"];
      return keysAt(tools).map((tool) => rule([...tools, tool], at([...tools, tool]) ? "allow" : "deny", server, tool));
    }),
  ]);
}
