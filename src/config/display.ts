import { isObject, type JsonObject, mapStrings } from "../base/json.js";
import { isSecretName } from "../base/secrets.js";
import { asText, shellWord } from "../base/words.js";
import type { ServerEntry } from "./model.js";
import { withoutPlaceholders } from "./placeholders.js";
import { secretsInUrls } from "./url-secrets.js";

const SCHEME = /^\s*(?:Bearer|Basic|token)\b\s*/i;
const SCRIPT_FLAG = /^(?:-[a-z]{0,3}c|\/c|-command)$/i;
/** In a shell script: `NAME=value`, `--flag value` and a quoted `Header: value`. */
const IN_SCRIPT = [
  /(?<![\w.-])([\w.-]{1,64})=("[^"]*"|'[^']*'|[^\s;|&()<>"']+)/g,
  /(?<!\S)(--?[\w-]{1,64}) +("[^"]*"|'[^']*'|[^\s;|&()<>"'-][^\s;|&()<>"']*)/g,
  /["']([\w-]{1,64}): ?([^"']+)/g,
];
/** In any other text: a member of a connection string, or of JSON. */
const IN_TEXT = [
  /(?<=^|[;\s])([\w.-]{1,64})(?:=| = )("[^"]*"|'[^']*'|\{[^{}]*\}|[^;\s]+)/g,
  /"([\w.-]{1,64})"\s*:\s*("[^"]*")/g,
];
const PATH = /^(?:[~.]{0,2}\/|[A-Za-z]:\\|[\w.-]+\/[\w./-]+\.\w+$|[\w.-]+\.(?:json|pem|p12|crt|ya?ml)$)/;
/** It may begin with a slash too, and changes case more often than any path. */
const BASE64_KEY = /^(?=(?:.{0,40}?[a-z\d][A-Z]){4})[A-Za-z\d+/]{30,200}=*$/;
const SWITCH = /^(?:true|false|none|\d{1,5})$/i;

export interface WrittenSecret {
  path: string[];
  /** The variable, header, flag or parameter that holds it. */
  name: string;
  value: string;
}

/** Values that an entry spells out, in place of a placeholder, under a name that marks them as secret. */
export function writtenSecrets(fields: JsonObject): WrittenSecret[] {
  const found: WrittenSecret[] = [];
  const consider = (path: string[], name: string, written: string) => {
    const value = withoutPlaceholders(written).replace(SCHEME, "").trim();
    const isChoice = /^-*(?:key|auth)$/i.test(name) && /^[a-z]{1,10}\d?$/.test(value);
    const isPathOrSwitch = (PATH.test(value) && !BASE64_KEY.test(value)) || SWITCH.test(value) || isChoice;
    if (value && written.includes(value) && !isPathOrSwitch && isSecretName(name)) found.push({ path, name, value });
  };
  const command = Array.isArray(fields.command) ? fields.command : [];
  mapStrings(fields, (text, path) => {
    const [field, key = ""] = path;
    if (field === "check") return text;
    const flag = asText(command[Number(key) - 1]);
    const isScript = field === "command" && SCRIPT_FLAG.test(flag) && /\s/.test(text);
    if (isScript) {
      for (const [, name = "", value = ""] of IN_SCRIPT.flatMap((pattern) => [...text.matchAll(pattern)]))
        if (!/^[^']*[$`]/.test(value)) consider(path, name, value.replace(/^["']|["']$/g, ""));
    } else if (field === "command") {
      const [, name, value] = /^-{0,2}([\w.-]+)(?:=|: ?(?!\/\/))(.+)$/s.exec(text) ?? [];
      if (/^--?[\w-]+$/.test(flag) && !text.startsWith("-")) consider(path, flag, text);
      if (name && value) consider(path, name, value);
    } else if (path.length > 1 && isObject(fields[field ?? ""])) consider(path, path.at(-1) ?? "", text);
    const plain = withoutPlaceholders(text);
    const password = /:\/\/[^\s/:@]{0,256}:([^\s/]{1,512})@/.exec(plain)?.[1];
    if (password) consider(path, "password", password);
    for (const [, name = "", value = ""] of plain.matchAll(/[?&]([\w.-]{1,64})=([^\s&#]+)/g))
      consider(path, name, value);
    const members =
      isScript || field === "description" ? [] : IN_TEXT.flatMap((pattern) => [...plain.matchAll(pattern)]);
    // ODBC spells it "Pwd", which as a variable is the working folder.
    for (const [, name = "", value = ""] of members)
      consider(path, /^pwd$/i.test(name) ? "password" : name, value.replace(/^["'{](.*)["'}]$/s, "$1"));
    return text;
  });
  return found;
}

/** The fields with every written secret masked, however short. */
export function maskedFields(
  fields: JsonObject,
  secrets = [...writtenSecrets(fields), ...unnamedSecrets(fields)],
): JsonObject {
  const mask = (text: string, path: string[]) =>
    secrets
      .filter((secret) => secret.path.join("\0") === path.join("\0"))
      .reduce((masked, { value }) => replaceSecret(masked, value, "***"), text);
  return mapStrings(fields, mask) as JsonObject;
}

/** The command line or URL, with placeholders unresolved. */
export function targetOf({ type, fields }: Pick<ServerEntry, "type" | "fields">): string {
  return unmaskedTarget(type, maskedFields(fields));
}

export function unmaskedTarget(type: ServerEntry["type"], { command = [], url = "" }: JsonObject): string {
  if (type === "remote") return asText(url);
  const word = (text: string) => (shellWord(text.replaceAll("***", "_")).startsWith("'") ? shellWord(text) : text);
  return Array.isArray(command) ? command.map(asText).map(word).join(" ") : asText(command);
}

/** Only where the value stands as the secret, since a short one may also be part of other words. */
export function replaceSecret(text: string, value: string, replacement: string): string {
  const inUrl = [
    [":", "@"],
    ["=", ""],
  ].find(([before, after]) => text.includes(before + value + after));
  if (inUrl) return text.replaceAll(inUrl.join(value), () => inUrl.join(replacement));
  const at = text.lastIndexOf(value);
  return at < 0 ? text : text.slice(0, at) + replacement + text.slice(at + value.length);
}

/** The parts of its URLs that give access though no name says so. */
function unnamedSecrets({ url, command }: JsonObject): WrittenSecret[] {
  const found: WrittenSecret[] = [];
  mapStrings({ url, command }, (text, path) =>
    found.push(...secretsInUrls(withoutPlaceholders(text)).map((value) => ({ path, name: "", value }))),
  );
  return found;
}
