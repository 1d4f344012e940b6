// One of our entries in a host's own format.
import { isObject, type JsonObject, stableJson } from "../base/json.js";
import { asText } from "../base/words.js";
import { OPENCODE } from "../config/hosts.js";
import { deepMerge } from "../config/merge.js";
import { PASS_EVERY_VARIABLE } from "../config/moved.js";
import { expandPlaceholders } from "../config/placeholders.js";
import type { HostFiles } from "./host-files.js";
import { WORKSPACE } from "./pointer.js";

export interface Loss {
  /** The field or rule. */
  what: string;
  /** Without it, the server may do more than it did, or may not work. */
  isSerious: boolean;
}

export interface Converted {
  written: JsonObject;
  losses: Loss[];
}

/** These change only how mcpmoor itself treats a server. */
const HARMLESS = ["description", "protocol", "start", "shared", "check", "allowEnv", "timeout"];
const COMMON_KEYS: Record<string, string> = { environment: "env", headers: "headers" };
const UNSPELLABLE = "\0";

/** Undefined when the host cannot be told its command or URL. With neither in `fields`, only the rest is converted. */
export function convert(host: HostFiles, name: string, fields: JsonObject): Converted | undefined {
  const { type: _type, movedFrom: _movedFrom, command, url, transport, ...rest } = fields;
  const entry = new HostEntryDraft(host, name);
  if (Array.isArray(command)) {
    const words = command.map((word) => entry.spelt(asText(word)));
    if (words.includes(undefined)) return undefined;
    const [program, ...args] = words;
    const spelt = host.id === OPENCODE ? { command: words } : { command: program, ...(args.length > 0 && { args }) };
    entry.written = { ...host.format.local, ...spelt };
  } else if (typeof url === "string") {
    const address = entry.spelt(url);
    const remote = address === undefined ? undefined : host.format.remote?.(address, transport === "sse");
    if (!remote) return undefined;
    entry.written = remote;
  }
  for (const [field, value] of Object.entries(rest)) entry.add(field, value);
  return entry;
}

class HostEntryDraft implements Converted {
  written: JsonObject = {};
  readonly losses: Loss[] = [];

  constructor(
    private readonly host: HostFiles,
    private readonly name: string,
  ) {}

  add(field: string, value: unknown): void {
    const { id, format, scope } = this.host;
    if (field === "environment" || field === "headers" || (field === "oauth" && isObject(value))) {
      for (const [key, member] of Object.entries(isObject(value) ? value : {})) this.addMember(field, key, member);
    } else if (field === "includeTools" || field === "excludeTools") this.addTools(field, [value].flat().map(asText));
    else if (field === "timeout" && format.timeout) {
      const ms = isObject(value) ? (value.execution ?? value.idle) : value;
      if (typeof ms === "number") this.written[format.timeout[0]] = Math.ceil(ms / format.timeout[1]);
      else this.lose(field);
    } else if (field === "enabled") {
      if (value === false && format.off) Object.assign(this.written, format.off);
      else if (value === false) this.lose(field);
    } else if (field === "inheritEnv") {
      const isNames = Array.isArray(value) && value.every((name) => /^\w+$/.test(name));
      if (id === "codex" && isNames) this.passOn(value);
      else if (value !== PASS_EVERY_VARIABLE.includes(id)) this.lose(field);
    } else {
      // The host does these by itself.
      const isUsual =
        (field === "cwd" && scope === "project" && value === "{project:path}") ||
        (field === "roots" && value === "client") ||
        (field === "oauth" && !format.keys?.oauth);
      if (!isUsual) this.set(field, this.keyOf(field), value);
    }
  }

  /** The text with the host's variables for our placeholders, or undefined if it has none for one of them. */
  spelt(text: string): string | undefined {
    const { format, places, scope } = this.host;
    const isOwnFile = scope === "user";
    const spelt = expandPlaceholders(text.replaceAll(WORKSPACE, "{project:path}"), {
      variable: (name, fallback) => {
        const home = isOwnFile && /^(HOME|USERPROFILE)$/.test(name) ? places.home : undefined;
        return format.variable?.(name, fallback?.()) ?? home ?? UNSPELLABLE;
      },
      // In the user's file, a relative path would start at another folder.
      file: (path) => (isOwnFile && !/^([~/{$]|[A-Za-z]:)/.test(path) ? undefined : format.file?.(path)) ?? UNSPELLABLE,
      command: () => UNSPELLABLE,
      secret: () => UNSPELLABLE,
      project: (part) => (part === "path" ? (format.workspace ?? (isOwnFile ? UNSPELLABLE : ".")) : UNSPELLABLE),
    });
    return spelt.includes(UNSPELLABLE) ? undefined : spelt;
  }

  private addMember(field: string, key: string, value: unknown): void {
    const { id, format } = this.host;
    const path = `${field}.${key}`;
    const [, scheme, variable] = (id === "codex" && /^(Bearer )?\{env:(\w+)\}$/.exec(asText(value))) || [];
    if (field === "oauth") {
      if (key === "scope" && format.scopes) this.put(format.scopes.split("."), asText(value).split(" "));
      else this.set(path, this.keyOf(path), value);
    } else if (field === "environment" && variable === key && !scheme) this.passOn([key]);
    else if (field === "headers" && variable && !scheme) this.put(["env_http_headers", key], variable);
    else if (field === "headers" && variable && /^authorization$/i.test(key))
      this.put(["bearer_token_env_var"], variable);
    else this.set(path, [...(this.keyOf(field) ?? []), key], value);
  }

  /** Hosts take a tool's own name, and no wildcard. */
  private addTools(field: string, patterns: string[]): void {
    const key = this.keyOf(field);
    const prefix = `${this.name}_`;
    const names = patterns
      .filter((pattern) => !/[*?]/.test(pattern))
      .flatMap((tool) => (tool.startsWith(prefix) ? [tool, tool.slice(prefix.length)] : tool));
    if (key) this.put(key, names);
    if (!key || patterns.some((pattern) => /[*?]/.test(pattern))) this.lose(field);
  }

  private passOn(names: unknown[]): void {
    this.written.env_vars = [...new Set([...[this.written.env_vars ?? []].flat(), ...names])];
  }

  private keyOf(field: string): string[] | undefined {
    return (this.host.format.keys?.[field] ?? COMMON_KEYS[field])?.split(".");
  }

  private set(field: string, key: string[] | undefined, value: unknown): void {
    const spelt = typeof value === "string" && field !== "description" ? this.spelt(value) : value;
    if (key && spelt !== undefined) this.put(key, spelt);
    else this.lose(field);
  }

  private put(key: string[], value: unknown): void {
    this.written = deepMerge(this.written, key.reduceRight((inner, step) => ({ [step]: inner }), value) as JsonObject);
  }

  private lose(field: string): void {
    this.losses.push({ what: stableJson(field), isSerious: !HARMLESS.includes(field) });
  }
}
