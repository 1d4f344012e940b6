import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { JsonObject } from "../../base/json.js";
import { ancestors, type Places } from "../../base/places.js";
import { type Document, openDocument } from "../document.js";
import type { JsonPath, Scope } from "../model.js";
import type { Readings } from "../readings.js";

export interface HostFile {
  path: string;
  scope: Scope;
  /** The workspace that a project's file belongs to. */
  folder?: string;
  /** It may forbid something, so it has to be understood. */
  holdsRules?: boolean;
  holdsServers?: boolean;
  /** It is not the user's to edit here: an administrator's, a plugin's, or one that other projects share. */
  isReadOnly?: boolean;
  /** Files may be added to it. Those that it has are listed after it. */
  isFolder?: boolean;
  /** It is listed only because it exists, or because another file names it. */
  isFound?: boolean;
  /** Its format, where the host has several. */
  kind?: "policy" | "adminPolicy" | "plugins";
  plugin?: Plugin;
}

/** The plugin whose servers a file holds. */
export interface Plugin {
  name: string;
  /** Where the servers stand in the file, if not in the usual place. */
  section?: JsonPath;
  /** Its folders, by the names of their variables. */
  variables: Record<string, string>;
  options: JsonObject;
  /** The project's file that enables it, when the user's own do not. */
  switchedOnBy?: string;
}

export interface OpenFile extends HostFile {
  document: Document;
}

export function user(folder: string, name: string): HostFile {
  return { path: resolve(folder, name), scope: "user" };
}

export function managed(folder: string, name: string): HostFile {
  return { path: join(folder, name), scope: "managed", isReadOnly: true };
}

export function withRules(file: HostFile): HostFile {
  return { ...file, holdsRules: true };
}

/** From the project's root down to the working directory. A host's folder at home holds the user's files instead. */
export function inProject({ cwd, project, home }: Places, ...names: string[]): HostFile[] {
  return ancestors(cwd, project)
    .reverse()
    .flatMap((folder) =>
      names
        .filter((name) => folder !== home || !name.includes("/"))
        .map((name): HostFile => ({ path: join(folder, name), scope: "project", folder })),
    );
}

/** A folder of rule files, and then those whose names match, in the order of their names. */
export function withFilesIn(folder: HostFile, pattern: RegExp, readings: Readings): HostFile[] {
  const given = [...readings.byPath.keys()].filter((path) => dirname(path) === folder.path);
  let found: string[] = [];
  try {
    if (existsSync(folder.path)) found = readdirSync(folder.path).map((name) => join(folder.path, name));
  } catch {
    // Read as a file, it gives the reason, so that its rules are not lost in silence.
    return [{ ...withRules(folder), holdsServers: false }];
  }
  const paths = [...new Set([...found, ...given])].filter((path) => pattern.test(basename(path))).sort();
  return [
    { ...folder, holdsServers: false, isFolder: true },
    ...paths.map((path) => ({ ...withRules(folder), path, holdsServers: false, isFound: true })),
  ];
}

/** The content of a JSON file that names others. A fault in it is reported when it is read as the host's. */
export function peekAt(path: string, readings: Readings): JsonObject | undefined {
  const document = readings.of(path, () => openDocument(path));
  return document && "value" in document ? document.value : undefined;
}

/** The folder of an administrator's files, as Linux, macOS and Windows spell it. */
export function systemFolder(linux: string, mac: string, windows: string): string {
  if (process.platform === "win32") return windows;
  return process.platform === "darwin" ? join("/Library/Application Support", mac) : join("/etc", linux);
}

export function appFolder({ env, home, configHome }: Places): string {
  if (process.platform === "win32") return env.APPDATA || join(home, "AppData/Roaming");
  return process.platform === "darwin" ? join(home, "Library/Application Support") : configHome;
}
