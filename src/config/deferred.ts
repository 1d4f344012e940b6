// Where {cmd:} and {keychain:} are live. They are deferred: filled in when a server starts, and not with the others.
import { basename } from "node:path";
import { type JsonObject, mapStrings } from "../base/json.js";
import type { JsonPath, Origin } from "./model.js";
import {
  asNotDeferred,
  expandPlaceholders,
  hasDeferred,
  isValidSecretName,
  referencesIn,
  SECRET_NAME_RULE,
} from "./placeholders.js";

type OriginOf = (path: JsonPath) => Origin;
type Finding = { path: string[]; message: string };

export const STAYS_TEXT = "is plain text in this file. Only in mcpmoor.json does it give a secret.";
const FIELDS = ["environment", "headers", "oauth", "tls"];

/** Any other file is also read by a program in which the same text is harmless. */
export function isOwnFile(file: string): boolean {
  return /^mcpmoor\./.test(basename(file));
}

export function takesDeferred([field = "", key]: string[]): boolean {
  return FIELDS.includes(field) && key !== undefined;
}

/** The fields as mcpmoor.json would spell them, so that nothing after this need ask which file a text came from. */
export function readDeferred(
  written: JsonObject,
  originOf: OriginOf,
): { fields: JsonObject; mistake: Finding | undefined; escaped: Finding[] } {
  let mistake: Finding | undefined;
  const escaped: Finding[] = [];
  const fields = mapStrings(written, (text, path) => {
    if (!hasDeferred(text)) return text;
    const field = `"${path[0] === "command" ? "command" : path.join(".")}"`;
    if (!isOwnFile(originOf(path).file)) {
      if (takesDeferred(path)) escaped.push({ path, message: `the ${kindIn(text)} in ${field} ${STAYS_TEXT}` });
      return asNotDeferred(text);
    }
    const cause = takesDeferred(path) ? mistakeIn(text) : misplaced(text);
    if (cause) mistake ??= { path, message: `${field} ${cause}` };
    return text;
  }) as JsonObject;
  return { fields, mistake, escaped };
}

/** Every live `{cmd:}` of a definition, also one in a default that may go unused. */
export function commandsIn(definition: object): { path: string[]; command: string }[] {
  const found: { path: string[]; command: string }[] = [];
  mapStrings(definition, (text, path) => {
    for (const reference of hasDeferred(text) ? referencesIn(text) : [])
      if (reference.startsWith("command ")) found.push({ path, command: reference.slice("command ".length) });
    return text;
  });
  return found;
}

function kindIn(text: string): string {
  return /\{cmd:(?!:)/.test(text) ? "{cmd:…}" : "{keychain:…}";
}

function misplaced(text: string): string {
  const kind = kindIn(text);
  return `holds ${kind}, which works only under "environment", "headers", "oauth" and "tls". For the text itself, write ${kind.replace(":", "::")}.`;
}

function mistakeIn(text: string): string | undefined {
  const causes: string[] = [];
  let filled = 0;
  expandPlaceholders(text, {
    variable: (_name, fallback) => fallback?.() ?? "",
    project: () => "",
    file(path) {
      if (path.includes("\0")) causes.push("has {cmd:…} or {keychain:…} in the path of a file.");
      return "";
    },
    command(command, written) {
      filled++;
      if (!command.trim()) causes.push("has a {cmd:} with no command.");
      // A value that is pasted into a command would be read by the shell.
      if (/(?:[{<]env|\{file|\{project|\{cmd|\{keychain):(?!:)/.test(written))
        causes.push("has a placeholder inside {cmd:…}. For a variable, use the shell's own, such as $NAME.");
      return "\0";
    },
    secret(name) {
      filled++;
      if (!isValidSecretName(name)) causes.push(`names a secret wrongly. A name is ${SECRET_NAME_RULE}.`);
      return "\0";
    },
  });
  if (filled < (text.match(/\{(?:cmd|keychain):(?!:)/g)?.length ?? 0))
    causes.push(`has a ${kindIn(text)} that is not closed. Braces inside it must pair up, one level deep.`);
  return causes[0];
}
