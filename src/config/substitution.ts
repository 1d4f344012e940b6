// OpenCode fills in placeholders before it parses a file, so they may stand where we otherwise take none.
import { isObject, type JsonObject } from "../base/json.js";
import type { Env } from "../base/places.js";
import { type Document, parseDocument, type SyntaxFault } from "./document.js";

const STRING_COMMENT_OR_PLACEHOLDER = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\/|\{(env|file):([^{}"\\\n]+)\}/g;
const SCALAR = /^(true|false|null|-?\d+(\.\d+)?)$/;
const RULE_KEYS = ["permission", "permissions", "tools", "default_agent"];
const AGENT_KEYS = ["agent", "agents", "mode"];

/** A file in OpenCode's format, with the variables in its rules, and those without quotes, filled in. */
export function parseWithVariables(source: string, env: Env): Document | SyntaxFault {
  if (!/\{(env|file):/.test(source)) return parseDocument(source);
  const variable = (name: string) => (Object.hasOwn(env, name) ? env[name] : undefined);
  // Any other value could be a secret, or could add members. As text, it costs only the entry that holds it.
  const text = source.replace(STRING_COMMENT_OR_PLACEHOLDER, (whole, kind?: string, name = "") => {
    if (kind === undefined) return whole;
    const value = kind === "env" ? variable(name)?.trim() : undefined;
    return value !== undefined && SCALAR.test(value) ? value : `"${whole}"`;
  });
  const document = parseDocument(text);
  if (!("value" in document)) return document;

  const fill = (written: string) => written.replace(/\{env:([^{}:\s]+)\}/g, (whole, name) => variable(name) || whole);
  const filled = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(filled);
    if (!isObject(value)) return typeof value === "string" ? fill(value) : value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [fill(key), filled(member)]));
  };
  const agents = AGENT_KEYS.map((key) => document.value[key])
    .filter(isObject)
    .flatMap((byName) => Object.values(byName).filter(isObject));
  for (const holder of [document.value, ...agents] satisfies JsonObject[])
    for (const key of RULE_KEYS) if (key in holder) holder[key] = filled(holder[key]);
  return document;
}
