import { basename } from "node:path";
import { isObject, type JsonObject, mapStrings } from "../base/json.js";
import { hasPlaceholder } from "../config/placeholders.js";
import { OPENCODE_FILES } from "../config/sources.js";

const FIELDS = ["type", "enabled", "timeout", "command", "cwd", "environment", "url", "headers", "oauth"];
/** OpenCode drops it, and runs the server all the same. */
const HARMLESS = "description";
const OAUTH_FIELDS = ["clientId", "clientSecret", "scope", "callbackPort", "redirectUri"];
/** The two that OpenCode knows, with no default, escape or placeholder inside. */
const ITS_PLACEHOLDERS = /\{env:[^{}:\s]+\}|\{file:[^{}<:][^{}<]*\}/g;

export function isOpenCodeFile(file: string): boolean {
  return OPENCODE_FILES.includes(basename(file));
}

/** The first field that OpenCode, which reads opencode.json too, would refuse or take to mean something else. */
export function unfitForOpenCode(fields: JsonObject): string | undefined {
  const keysOf = (value: unknown) =>
    Object.entries(isObject(value) ? value : {}).flatMap(([key, member]) => (member === undefined ? [] : key));
  const unfit = [
    ...keysOf(fields).filter((key) => !FIELDS.includes(key) && key !== HARMLESS),
    ...keysOf(fields.oauth).flatMap((key) => (OAUTH_FIELDS.includes(key) ? [] : `oauth.${key}`)),
    ...(isObject(fields.timeout) ? ["timeout"] : []),
  ];
  mapStrings(fields, (text, path) => {
    const rest = text.replace(ITS_PLACEHOLDERS, "_");
    // OpenCode fills in whatever begins like one of its own.
    if (hasPlaceholder(rest) || /\{(env|file):/.test(rest))
      unfit.push(path[0] === "command" ? "command" : path.join("."));
    return text;
  });
  return unfit[0];
}
