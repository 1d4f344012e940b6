import { isObject } from "../base/json.js";
import { nearest } from "../base/suggest.js";
import type { Document } from "./document.js";
import { isAdministrators, type JsonPath, type Layer, type ServerMatch, type UrlPattern } from "./model.js";
import { hasPlaceholder } from "./placeholders.js";
import { readRules } from "./rules.js";

const LISTS = ["allowServers", "denyServers"] as const;
const KEYS = [...LISTS, "requireSandbox"];
/** Claude Code's names for the same lists, whose items have another shape. */
const OTHER_NAMES = new Map([
  ["allowedMcpServers", "allowServers"],
  ["deniedMcpServers", "denyServers"],
]);
const URL_PATTERN = /^(https?|\*):\/\/(\[[\da-f:.]+\]|[^/\\:@?#[\]\s]+)(?::(\d{1,5}|\*))?(\/[^?#\s]*)?$/i;
/** Stands for `*` while the URL parser puts a host in its usual form. */
const STAR = "wildcard0star";

type Fail = (path: JsonPath, message: string) => undefined;

/** Reads `allowServers`, `denyServers` and `requireSandbox` into the layer. Any mistake is fatal, since it could admit a server. */
export function readServerLists({ value, lineOf, duplicates }: Document, layer: Layer): void {
  const { file, scope } = layer;
  const fail: Fail = (path, message) =>
    void layer.problems.push({ file, line: lineOf(path), message, severity: "fatal" });
  if (!isAdministrators(layer)) {
    for (const key of KEYS.filter((key) => key in value))
      fail([key], `"${key}" works only in an administrator's managed file. Move it there, or remove it.`);
    return;
  }
  for (const key of Object.keys(value)) {
    const meant = OTHER_NAMES.get(key) ?? nearest(key, KEYS);
    if (meant && !KEYS.includes(key)) fail([key], `Unknown key "${key}". Did you mean "${meant}"?`);
  }
  for (const { path } of duplicates) {
    if (KEYS.includes(String(path[0]))) fail(path, `"${path.join(".")}" is written twice. Keep one.`);
  }
  for (const key of KEYS)
    if (isObject(value.mcp) && key in value.mcp) fail(["mcp", key], `"${key}" belongs at the top of the file.`);
  const { requireSandbox = false } = value;
  if (requireSandbox === true) layer.requireSandbox = { file, line: lineOf(["requireSandbox"]), scope };
  else if (requireSandbox !== false)
    fail(["requireSandbox"], '"requireSandbox" must be true or false, without quotes.');
  for (const key of LISTS) {
    const list = value[key];
    if (list === undefined) continue;
    if (!Array.isArray(list)) fail([key], `"${key}" must be a list: [ … ].`);
    const matches = (Array.isArray(list) ? list : []).flatMap((item: unknown, at): ServerMatch | [] => {
      const target = readTarget(item, key, (path, message) => fail([key, at, ...path], message));
      if (!target || !isObject(item)) return [];
      const { permission } = readRules({ permission: item.permission }, (path) => lineOf([key, at, ...path]), layer);
      return { ...target, rules: permission, origin: { file, line: lineOf([key, at]), scope } };
    });
    layer[key] = { matches, origin: { file, line: lineOf([key]), scope } };
  }
}

function readTarget(item: unknown, list: string, fail: Fail): Pick<ServerMatch, "url" | "command"> | undefined {
  const shape = `Each item of "${list}" needs either a "url" or a "command".`;
  if (!isObject(item)) return fail([], shape);
  const keys = ["url", "command", ...(list === "allowServers" ? ["permission"] : [])];
  const unknown = Object.keys(item).find((key) => !keys.includes(key));
  if (unknown !== undefined) return fail([unknown], `Unknown key "${unknown}". The keys are: ${keys.join(", ")}.`);
  if ("url" in item === "command" in item) return fail([], shape);

  const { url, command } = item;
  const followsUser = (text: unknown) => typeof text === "string" && (hasPlaceholder(text) || /^~([/\\]|$)/.test(text));
  if ([url, command].flat().some(followsUser))
    return fail([], "A match takes no placeholder and no ~, because a user chooses their values. Write a * instead.");
  if ("url" in item) {
    const pattern = typeof url === "string" ? parseUrlPattern(url) : undefined;
    const message = '"url" must look like "https://*.example.com/*", with no user, query or fragment.';
    return pattern ? { url: pattern } : fail(["url"], message);
  }
  if (Array.isArray(command) && command.length > 0 && command.every((word) => typeof word === "string"))
    return { command };
  return fail(["command"], '"command" must be a list of the program and its arguments.');
}

function parseUrlPattern(text: string): UrlPattern | undefined {
  const [, scheme, host, port, path = "/*"] = URL_PATTERN.exec(text.trim()) ?? [];
  const address = `http://${host?.replaceAll("*", STAR)}`;
  if (!scheme || !host) return undefined;
  // The parser takes a name that ends in a number for an IPv4 address, which has no room for a star.
  const hostname = URL.canParse(address) ? new URL(address).hostname : /^[\d.*]+$/.test(host) && host;
  if (!hostname) return undefined;
  return {
    scheme: scheme.toLowerCase(),
    host: hostname.replaceAll(STAR, "*").replace(/\.+$/, ""),
    port: port?.replace(/^0+(?=\d)/, ""),
    path,
  };
}
