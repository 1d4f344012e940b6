// Gemini CLI's rules, from its policy files and its settings. Of those that match a call, the highest decides.
import { isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import type { Action, JsonPath } from "../model.js";
import { asNumbers } from "../spelling.js";
import type { ReadSection } from "./dialect.js";
import { listAt, type RankedRule, restrictByRank } from "./lists.js";

const DECISIONS = new Map<unknown, Action>([
  ["allow", "allow"],
  ["ask_user", "ask"],
  ["deny", "deny"],
]);
/** A file's priorities run from 0 to 999. The administrator's all stand above the user's. */
const ADMIN_TIER = 1000;
/** Where the settings stand among the priorities of the user's files. */
const PRIORITY = { confirmationRequired: 350, allowed: 300, core: 250, notCore: 240, trust: 200, allowedServer: 100 };

/** A rule as written, before it is known which servers it is about. */
interface Written extends Omit<RankedRule, "server" | "tool"> {
  mcpName?: string;
  toolName: string;
}

/** `servers` are Gemini CLI's own, to which a rule for every server is confined. */
export function readPolicies(policies: ReadSection[], settings: ReadSection[], servers: string[]): void {
  const written = [...policies.flatMap(rulesOfFile), ...settings.flatMap(rulesOfSettings)];
  restrictByRank(
    written.flatMap(({ mcpName, toolName, ...rule }) => {
      const [server, tool] = mcpName ? [mcpName, toolName] : (partsOf(toolName, servers) ?? []);
      if (server === undefined || tool === undefined) return [];
      // Gemini CLI matches nothing with these. As a limit they still say what was meant.
      const isOdd = tool !== "*" && (server + tool).includes("*");
      const mayLift = rule.mayLift && !isOdd;
      return (server === "*" ? servers : [server]).map((name) => ({ ...rule, server: name, tool, mayLift }));
    }),
  );
}

/** The server and the tool in `mcp_SERVER_TOOL`. Any other name is that of a built-in tool. */
function partsOf(name: string, servers: string[]): string[] | undefined {
  if (name === "*" || name === "mcp_*") return ["*", "*"];
  const [known] = servers.filter((server) => name.startsWith(`mcp_${server}_`)).sort((a, b) => b.length - a.length);
  if (known !== undefined) return [known, name.slice(`mcp_${known}_`.length)];
  return (/^mcp_(.+)_(\*)$/.exec(name) ?? /^mcp_([^_]+)_(.+)$/.exec(name))?.slice(1);
}

function rulesOfFile(section: ReadSection): Written[] {
  const { layer, document, kind } = section;
  return listAt(section, ["rule"]).flatMap((rule, at): Written[] => {
    const line = document.lineOf(["rule", at]);
    const report = (message: string, severity: "fatal" | "note") => {
      layer.problems.push({ file: layer.file, line, message, severity });
      return [];
    };
    if (!isObject(rule)) return report("Each rule must be a [[rule]] table.", "fatal");
    const { mcpName, toolName = "*", modes, subagent, argsPattern, toolAnnotations, interactive } = rule;
    const [action, priority] = [DECISIONS.get(rule.decision), asNumbers(rule.priority ?? 0)];
    if (!action) return report('"decision" must be "allow", "ask_user" or "deny".', "fatal");
    if (typeof priority !== "number" || priority < 0 || priority >= ADMIN_TIER)
      return report('"priority" must be a number from 0 to 999.', "fatal");

    const isForShell = "commandPrefix" in rule || "commandRegex" in rule;
    const isForOtherModes = Array.isArray(modes) && modes.length > 0 && !modes.includes("default");
    if (isForShell || isForOtherModes || subagent !== undefined) return [];
    const names = [toolName].flat().map(asText);
    const isConditional = argsPattern !== undefined || toolAnnotations !== undefined;
    if (isConditional && action !== "allow" && (mcpName || names.some((name) => /^(\*$|mcp_)/.test(name))))
      report("This rule's condition is not checked here, so every call of its tools asks.", "note");
    return names.map((name) => ({
      layer,
      line,
      mcpName: mcpName === undefined ? undefined : asText(mcpName),
      toolName: name,
      action: isConditional && action === "deny" ? "ask" : action,
      rank: priority + (kind === "adminPolicy" ? ADMIN_TIER : 0),
      mayLift: !isConditional && interactive === undefined,
    }));
  });
}

function rulesOfSettings(section: ReadSection): Written[] {
  const { layer, document } = section;
  const rule = (path: JsonPath, action: Action, rank: number, toolName: string, mcpName?: string): Written => ({
    layer,
    line: document.lineOf(path),
    action,
    rank,
    toolName,
    mcpName,
    mayLift: true,
  });
  const ofTools = (key: keyof typeof PRIORITY, action: Action) =>
    listAt(section, ["tools", key]).map((name, at) => rule(["tools", key, at], action, PRIORITY[key], asText(name)));
  const isSet = (...path: JsonPath) => valueAt(document.value, path);
  const forServer = (name: string, rank: number) => rule([], "allow", rank, "*", name);
  return [
    ...ofTools("confirmationRequired", "ask"),
    ...ofTools("allowed", "allow"),
    ...ofTools("core", "allow"),
    ...(isSet("tools", "core") ? [rule(["tools", "core"], "deny", PRIORITY.notCore, "*")] : []),
    ...layer.entries.flatMap(({ name, path = [] }) =>
      isSet(...path, "trust") === true ? forServer(name, PRIORITY.trust) : [],
    ),
    ...[isSet("mcp", "allowed") ?? []].flat().map((name) => forServer(asText(name), PRIORITY.allowedServer)),
  ];
}
