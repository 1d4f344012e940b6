import { basename, dirname, sep } from "node:path";
import { HostError } from "../../base/errors.js";
import { isObject, type JsonObject } from "../../base/json.js";
import type { Places } from "../../base/places.js";
import { CLAUDE_CODE } from "../hosts.js";
import { asNumbers } from "../spelling.js";

const BY_PATH: [RegExp, string][] = [
  [/\.toml$/, "codex"],
  [/\/\.(mcp|claude)\.json$/, CLAUDE_CODE],
  [/\/claude_desktop_config\.json$/, "claude-desktop"],
  [/\/\.cursor\/[^/]+$/, "cursor"],
  [/\/(\.vscode|code[^/]*\/user)\/[^/]+$/, "vscode"],
  [/\/\.gemini\/[^/]+$/, "gemini"],
  [/\/mcp_config\.json$/, "windsurf"],
  [/\/\.?zed\/settings\.json$/, "zed"],
  [/\/cline_mcp_settings\.json$/, "cline"],
  [/\/(\.copilot\/[^/]+|\.github\/mcp\.json)$/, "copilot"],
  [/\/\.kiro\/(settings|agents)\/[^/]+$/, "kiro"],
  [/\/(\.roo|rooveterinaryinc\.roo-cline\/settings)\/[^/]+$/, "roo"],
  [/\/\.?amazonq\/((cli-)?agents\/)?[^/]+$/, "amazon-q"],
];
const OUR_KEYS = ["permission", "permissions", "agent", "agents", "default_agent"];

/** The hosts that keep servers under `mcpServers`. Of several that would read a file alike, the first is taken. */
const COMMON = [CLAUDE_CODE, "cursor", "vscode", "windsurf", "kiro", "roo", "cline", "amazon-q", "gemini", "copilot"];
const IN_SECONDS = ["roo", "cline"];
const IN_MILLISECONDS = [CLAUDE_CODE, "kiro", "amazon-q", "gemini", "copilot"];
/** No host that counts in seconds takes more than an hour, and no server answers within less than a second. */
const [MOST_SECONDS, FEWEST_MILLISECONDS] = [3600, 1000];
/** Keys that hide tools, with the hosts that know them. A reading that ignored one would offer those tools. */
const LIMITING_KEYS: Record<string, string[]> = {
  tools: ["copilot"],
  disabledTools: ["windsurf", "kiro", "roo"],
};
/** The most telling first. */
const OTHER_KEYS: Record<string, string[]> = {
  httpUrl: ["gemini"],
  trust: ["gemini"],
  serverUrl: ["windsurf"],
  transportType: ["cline"],
  oauthClientId: ["copilot"],
  oauthScopes: ["kiro", "amazon-q", "copilot"],
  alwaysAllow: ["roo", "cline"],
  watchPaths: ["roo"],
  autoApprove: ["kiro", "cline"],
  disabledTools: ["windsurf", "kiro", "roo"],
  auth: ["cursor", "copilot"],
  headersHelper: [CLAUDE_CODE],
};
const VARIABLES: [RegExp, string[]][] = [
  [/\$\{input:/, ["vscode"]],
  [/\$\{(userHome|workspaceFolderBasename)/, ["cursor"]],
  [/\$\{workspaceFolder/, ["cursor", "roo"]],
  [/\$\{env:/, ["cursor", "windsurf", "kiro", "roo", "cline", "amazon-q"]],
  [/\$\{\w+(:-|\})/, [CLAUDE_CODE, "kiro", "gemini", "copilot"]],
];

export function hostByPath(path: string): string | undefined {
  return BY_PATH.find(([pattern]) => pattern.test(path.replaceAll(sep, "/").toLowerCase()))?.[1];
}

/** Undefined for our own format. It throws where the hosts that are left would read the file differently. */
export function hostByContent(value: JsonObject): string | undefined {
  const { mcp, mcpServers, servers, inputs, tools } = value;
  if (isObject(value.context_servers)) return "zed";
  if (isObject(mcp) && Array.isArray(mcp.inputs)) return "vscode";
  if (isObject(mcp) && (Array.isArray(mcp.allowed) || Array.isArray(mcp.excluded))) return "gemini";
  const hasToolRules = isObject(tools) && Object.values(tools).every((isOn) => typeof isOn === "boolean");
  if (mcp !== undefined || hasToolRules || OUR_KEYS.some((key) => key in value)) return undefined;
  if (isObject(servers) || Array.isArray(inputs)) return "vscode";
  if (!isObject(mcpServers)) return undefined;
  return hostOfEntries(Object.values(mcpServers).filter(isObject));
}

function hostOfEntries(entries: JsonObject[]): string | undefined {
  let hosts = COMMON;
  const narrow = (to: string[]) => {
    const left = hosts.filter((host) => to.includes(host));
    if (left.length > 0) hosts = left;
    return left.length > 0;
  };
  for (const [key, knowing] of Object.entries(LIMITING_KEYS)) {
    const limits = ({ [key]: list }: JsonObject) => Array.isArray(list) && (key === "tools" || list.length > 0);
    if (entries.some(limits) && !narrow(knowing))
      throw unclear(`No one host knows "${key}" and the other keys`, COMMON);
  }
  for (const [key, knowing] of Object.entries(OTHER_KEYS)) if (entries.some((entry) => key in entry)) narrow(knowing);
  const hasOwnKeys = hosts !== COMMON;
  const text = JSON.stringify(entries);
  for (const [pattern, knowing] of VARIABLES) if (pattern.test(text)) narrow(knowing);

  const timeouts = entries.map(({ timeout }) => asNumbers(timeout)).filter((timeout) => typeof timeout === "number");
  const longest = Math.max(0, ...timeouts);
  if (longest === 0) return hosts[0];
  const known = hosts.filter((host) => IN_SECONDS.includes(host) || IN_MILLISECONDS.includes(host));
  const isClear =
    longest > MOST_SECONDS
      ? narrow(IN_MILLISECONDS)
      : longest < FEWEST_MILLISECONDS
        ? hasOwnKeys && narrow(IN_SECONDS)
        : [IN_SECONDS, IN_MILLISECONDS].some((unit) => known.every((host) => unit.includes(host)) && narrow(unit));
  if (isClear || hosts.length === 1) return hosts[0];
  throw unclear(`"timeout": ${longest} is in seconds for some hosts, and in milliseconds for others`, known);
}

function unclear(reason: string, hosts: string[]): HostError {
  return new HostError("usage", `${reason}, so the format cannot be told from the content.`, {
    hint: `Name the host with --from: ${hosts.join(", ")}.`,
  });
}

/** The workspace of a file such as `.mcp.json` or `.vscode/mcp.json`. */
export function workspaceOf(path: string, { home }: Places): string | undefined {
  if (basename(path) === ".mcp.json") return dirname(path);
  const parent = dirname(path).replace(/(?<=\.kiro)[/\\]settings$/, "");
  const isHostFolder = /^\.(cursor|vscode|codex|gemini|zed|github|kiro|roo|amazonq)$/.test(basename(parent));
  return isHostFolder && dirname(parent) !== home ? dirname(parent) : undefined;
}
