// Whether a host's rules, hooks or agents speak of a server. They would stop matching if its tools changed names.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { readConfigText } from "../base/files.js";
import { isObject } from "../base/json.js";
import { matchesWildcard } from "../base/wildcard.js";
import { sanitize } from "../catalog/ids.js";
import type { Layer, Rule } from "../config/model.js";
import type { Readings } from "../config/readings.js";
import { allRules } from "../config/rules.js";
import { settingsOf } from "./formats.js";
import { contentOf, type HostEntry, type HostFiles } from "./host-files.js";

/** Beside a host's config, the places for its agents, hooks and rules. */
const BESIDE = ["agents", "cli-agents", "chatmodes", "commands", "skills", "hooks", "hooks.json", "policies", "rules"];
const TEXT_FILE = /\.(md|jsonc?|toml|ya?ml|rules)$/i;
const SERVER_MAPS = ["mcpServers", "mcp_servers", "context_servers", "servers"];

/** The rules that could match one of the server's tools or resources. A bare `*` goes on matching under any name. */
export function rulesNaming(server: string, layers: Layer[], { withCatchAll = false } = {}): Rule[] {
  const start = `${sanitize(server)}_`;
  const couldMatch = (pattern: string, begun: string) => {
    const [literal = "", wildcard] = pattern.split(/[*?]/);
    return literal.startsWith(begun) || (wildcard !== undefined && begun.startsWith(literal));
  };
  const rules = layers.flatMap((layer) => [
    ...layer.restrictions,
    ...[layer, ...layer.agents].flatMap(({ rules }) => allRules(rules)),
  ]);
  return rules.filter(({ pattern, argument, server: named }) => {
    if (named !== undefined) return matchesWildcard(named, sanitize(server));
    if (pattern === "read") return argument.startsWith("mcp:") && couldMatch(argument, `mcp:${server}:`);
    if (pattern === "*" && argument === "*") return withCatchAll;
    return couldMatch(pattern, start) || couldMatch(pattern, `${server}_`);
  });
}

/** Gives a test for a server. It errs towards yes, which only leaves the server its own entry. */
export function namedByHost(host: HostFiles, layers: Layer[], readings: Readings): (source: HostEntry) => boolean {
  const files = [...new Set(layers.map(({ file }) => file))];
  const folders = new Set([...host.caller.paths.map((path) => dirname(path)), ...extraFolders(host)]);
  folders.delete(host.places.home);
  const texts = [
    ...files.flatMap((file) => textsIn(contentOf(file, readings))),
    ...[...folders].flatMap((folder) => BESIDE.flatMap((name) => textFilesAt(join(folder, name)))),
  ];
  const words = [...new Set(texts.flatMap((text) => text.toLowerCase().split(/[\s"',|]+/)))];
  return ({ entry: { name }, written }) => {
    const hasSettings = Object.values(settingsOf(written)).some((value) => !isDefault(value));
    const spellings = [name, sanitize(name)].map((spelling) => spelling.toLowerCase());
    const isNamed = (word: string) => spellings.some((spelling) => names(word, spelling));
    return hasSettings || rulesNaming(name, layers).length > 0 || words.some(isNamed);
  };
}

/** As `db`, `db_read`, `@db/read`, `db(read)`, `mcp__db__read` or `mcp:db:read` do, and a pattern such as `mcp__.*`. */
function names(word: string, server: string): boolean {
  const [, rest = word.replace(/^[@[(^]+/, "")] = /mcp[_:]{1,2}(.*)/.exec(word) ?? [];
  if (rest.startsWith(server)) return !/^[a-z\d]/.test(rest.slice(server.length));
  const [, literal] = /mcp[_:]{1,2}([\w-]*)[.*([]/.exec(word) ?? [];
  return literal !== undefined && server.startsWith(literal);
}

/** What hosts write into every entry. */
function isDefault(value: unknown): boolean {
  return value === null || value === false || ["[]", "{}", '["*"]'].includes(JSON.stringify(value));
}

function extraFolders({ id, places }: HostFiles): string[] {
  if (id === "kiro") return [places.home, places.project].map((folder) => join(folder, ".kiro"));
  return id === "vscode" ? [join(places.project, ".github")] : [];
}

/** Keys and strings, but for the entries themselves. */
function textsIn(value: unknown, holder = ""): string[] {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item));
  if (!isObject(value)) return [];
  const isEntry = (member: unknown) =>
    [...SERVER_MAPS, "mcp"].includes(holder) &&
    isObject(member) &&
    ["command", "url", "httpUrl", "serverUrl"].some((key) => key in member);
  return Object.entries(value).flatMap(([key, member]) => (isEntry(member) ? [] : [key, ...textsIn(member, key)]));
}

function textFilesAt(path: string): string[] {
  try {
    const files = TEXT_FILE.test(path) ? [""] : readdirSync(path, { recursive: true, encoding: "utf8" });
    return files
      .map((file) => join(path, file))
      .flatMap((file) => (TEXT_FILE.test(file) && readConfigText(file)) || []);
  } catch {
    return [];
  }
}
