import { basename, dirname, isAbsolute, join, parse } from "node:path";
import type { Tool } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { isObject, type JsonObject, mapStrings, parseJson, stableJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { valueAt } from "../config/document.js";
import type { Origin, ServerEntry } from "../config/model.js";
import { Redactor } from "../output/redact.js";
import { namesIn } from "./definitions.js";

export const LOCK_VERSION = 1;
/** A short value such as a region is more likely an example in a description than a secret. */
const LONGEST_SETTING = 15;
const PRIVATE_LOCK = "private.lock.json";
const HOST_FOLDERS = [".opencode", ".cursor", ".vscode", ".codex", ".gemini", ".zed"];

export interface LockedServer {
  /** The config file that defines it, relative to the lock file. */
  source?: string;
  instructions?: string;
  tools: Record<string, JsonObject>;
}

export type LockedServers = Map<string, LockedServer>;

/** The lock file for the servers of this config. An administrator's have none, nor have those that are in no file. */
export function lockPathFor({ file, scope }: Pick<Origin, "file" | "scope">, places: Places): string | undefined {
  if (scope === "project") return lockPathBeside(file);
  if (scope === "managed" || !isAbsolute(file)) return undefined;
  return join(scope === "user" ? places.data : places.projectData, PRIVATE_LOCK);
}

export function lockPathOf({ origin }: ServerEntry, places: Places): string | undefined {
  return lockPathFor(origin, places);
}

export function isPrivateLock(path: string): boolean {
  return basename(path) === PRIVATE_LOCK;
}

export function lockPathBeside(configFile: string): string {
  const folder = dirname(configFile);
  return join(HOST_FOLDERS.includes(basename(folder)) ? dirname(folder) : folder, "mcp.lock.json");
}

/** Undefined when there is none. One that cannot be understood is an error, or damaging it would lift its holds. */
export function readLock(path: string): LockedServers | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  const stored = parseJson(text);
  if (isObject(stored) && typeof stored.version === "number" && stored.version > LOCK_VERSION) {
    throw new HostError("config", `${path} was written by a newer mcpmoor (format ${stored.version}).`, {
      hint: "Upgrade mcpmoor.",
    });
  }
  const servers = isObject(stored) && isObject(stored.servers) ? Object.entries(stored.servers) : undefined;
  if (
    servers?.every(
      ([, server]) => isObject(server) && isObject(server.tools) && Object.values(server.tools).every(isObject),
    )
  ) {
    return new Map(servers as [string, LockedServer][]);
  }
  const why = /^<{7} /m.test(text) ? "has merge conflict markers" : "is damaged";
  throw new HostError("config", `The lock file ${path} ${why}.`, {
    hint: `${isPrivateLock(path) ? "Delete" : "Restore it from version control, or delete"} it and run: mcp lock`,
  });
}

/** A server's definitions as they would be locked: the same on every machine, and free of its secrets. */
export function portable(
  { tools, instructions }: { tools: Tool[]; instructions?: string },
  { secrets, guessed }: { secrets: string[]; guessed: string[] },
  places: Places,
  locked: LockedServer | undefined,
): LockedServer {
  const redactor = new Redactor();
  redactor.spare(namesIn(tools));
  for (const secret of [...secrets, ...guessed.filter(({ length }) => length > LONGEST_SETTING)]) redactor.add(secret);
  const folders = [
    [places.project, "<project>"],
    [places.home, "<home>"],
  ] as const;
  const patterns = folders
    .filter(([folder]) => folder !== parse(folder).root)
    .map(
      ([folder, name]) =>
        [new RegExp(`(?<![\\w.-])${folder.replace(/[^\w/]/g, "\\$&")}(?![\\w-])`, "g"), name] as const,
    );
  // Fixed text may happen to hold this machine's path, such as /app. What the lock has is then right as it is.
  const clean = (text: string, path: string[]) =>
    valueAt(locked, path) === text
      ? text
      : patterns.reduce((done, [pattern, name]) => done.replace(pattern, name), redactor.knownOnly(text));
  const byName = Object.fromEntries(tools.map(({ name, ...definition }) => [name, definition]));
  return mapStrings({ instructions, tools: byName }, clean) as LockedServer;
}

export type Hold = "new" | "changed";

export function holdOn(name: string, locked: LockedServer, live: LockedServer): Hold | undefined {
  if (!Object.hasOwn(locked.tools, name)) return "new";
  return stableJson(locked.tools[name]) === stableJson(live.tools[name]) ? undefined : "changed";
}
