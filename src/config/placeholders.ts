import { asText } from "../base/words.js";

const KIND = String.raw`\{env|<env|\{file|\{project|\{cmd|\{keychain`;
const DEFERRED = /\{(?:cmd|keychain):(?!:)/g;
/** Text in which braces pair up, one level deep. */
export const BALANCED = String.raw`[^{}]*(?:\{[^{}]*\}[^{}]*)*`;
const PLACEHOLDER = [
  `(${KIND})::`,
  String.raw`\{env:([^{}:\s]+)(?::-(${BALANCED}))?\}`,
  String.raw`<env:([^<>{}:\s]+)>`,
  String.raw`\{file:(?!\})(${BALANCED})\}`,
  String.raw`\{project:(path|name)\}`,
  String.raw`\{cmd:(${BALANCED})\}`,
  String.raw`\{keychain:([^{}]*)\}`,
].join("|");

export const SECRET_NAME_RULE = "up to 128 letters, digits, dots, hyphens and underscores";

export function isValidSecretName(name: string): boolean {
  return /^\w[\w.-]{0,127}$/.test(name);
}

export interface Lookup {
  /** The default is filled in only if it is asked for, so what it names need not exist otherwise. */
  variable(name: string, fallback: (() => string) | undefined): string;
  file(path: string): string;
  project(part: string): string;
  /** Without these two, `{cmd:}` and `{keychain:}` stay as they are written. */
  command?(command: string, written: string): string;
  secret?(name: string): string;
}

export function hasPlaceholder(text: string): boolean {
  return new RegExp(PLACEHOLDER).test(text);
}

/** One pass: what a placeholder gives is never read for more. A default or a path may itself use placeholders. */
export function expandPlaceholders(text: string, lookup: Lookup): string {
  return text.replace(new RegExp(PLACEHOLDER, "g"), (whole, ...groups: (string | undefined)[]) => {
    const [escaped, name, fallback, angled, path, part, command, secret] = groups;
    if (escaped !== undefined) return `${escaped}:`;
    if (path !== undefined) return lookup.file(expandPlaceholders(path, lookup));
    if (part !== undefined) return lookup.project(part);
    if (command !== undefined)
      return lookup.command?.(command.replace(new RegExp(`(${KIND})::`, "g"), "$1:"), command) ?? whole;
    if (secret !== undefined) return lookup.secret?.(secret) ?? whole;
    const orElse = fallback === undefined ? undefined : () => expandPlaceholders(fallback, lookup);
    return lookup.variable(name ?? angled ?? "", orElse);
  });
}

/** Text that expands to itself: a doubled colon keeps a placeholder's look-alike as it is. */
export function asLiteral(text: string): string {
  return text.replace(new RegExp(`(?:${KIND}):`, "g"), "$&:");
}

/** Whether it has a `{cmd:` or a `{keychain:` that is not escaped. */
export function hasDeferred(text: string): boolean {
  return text.search(DEFERRED) >= 0;
}

/** Escapes those two, and leaves the other placeholders live. */
export function asNotDeferred(text: string): string {
  return text.replace(DEFERRED, "$&:");
}

/** What the text would read, as `$NAME`, `file PATH`, `command COMMAND` and `keychain NAME`, without reading it. */
export function referencesIn(text: string): string[] {
  const found: string[] = [];
  expandPlaceholders(text, {
    variable: (name, fallback) => {
      found.push(`$${name}`);
      fallback?.();
      return `$${name}`;
    },
    file: (path) => {
      found.push(`file ${path}`);
      return "";
    },
    project: (part) => `{project:${part}}`,
    command: (command) => {
      found.push(`command ${command}`);
      return "";
    },
    secret: (name) => {
      found.push(`keychain ${name}`);
      return "";
    },
  });
  return found;
}

export function withoutPlaceholders(text: string): string {
  return expandPlaceholders(text, {
    variable: (_name, fallback) => fallback?.() ?? "",
    file: () => "",
    project: () => "",
    command: () => "",
    secret: () => "",
  });
}

/** Whether the string at `path` is the script of `sh -c`, whose variables may be the shell's own. */
export function isShellScript(entry: Record<string, unknown>, [field = "", index]: string[]): boolean {
  const words = entry[field];
  return Array.isArray(words) && /^(-[a-z]*c|\/c|-Command)$/.test(asText(words[Number(index) - 1]));
}

/** A name for the variable that could hold a flag's, header's or input's value. */
export function variableName(words: string): string {
  const name = words.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/[^A-Za-z0-9]+/g, "_");
  return name.replace(/^_|_$/g, "").replace(/^\d/, "_$&").toUpperCase() || "VALUE";
}

export function homePlaceholder(): string {
  return process.platform === "win32" ? "{env:USERPROFILE}" : "{env:HOME}";
}
