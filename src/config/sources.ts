import { lstatSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { messageOf } from "../base/errors.js";
import { ancestors, type Env, type Places } from "../base/places.js";
import { AGENT_FOLDERS, readAgentFiles } from "./agent-files.js";
import { systemFolder } from "./dialects/host-file.js";
import { readOpenCode } from "./dialects/opencode.js";
import { type Document, openDocument, parseDocument, type SyntaxFault } from "./document.js";
import { emptyLayer, failedLayer, isDefining, type Layer, type Scope } from "./model.js";
import type { Readings } from "./readings.js";
import { parseWithVariables } from "./substitution.js";

/** A place where config may be. Reading one that does not exist gives no layers. */
export interface Source {
  path: string;
  /** Set where the format is ours. */
  scope?: Scope;
  read(readings: Readings): Layer[] | Promise<Layer[]>;
}

export const OPENCODE_FILES = ["opencode.json", "opencode.jsonc"];
export const OWN_FILES = ["mcpmoor.json", "mcpmoor.jsonc"];
export const LOCAL_FORMAT = 1;
const PROGRAM_DATA = "C:\\ProgramData";

/** Every source, lowest priority first. Other hosts' layers go beneath ours of the same scope. */
export function discoverSources(places: Places, otherHosts: (scope: Scope) => Source[]): Source[] {
  const { env, cwd, configHome } = places;
  const folders = configFolders(places);
  const outermostFirst = projectFolders(places).reverse();
  const inFolders = (scope: Scope, parents: string[], names: string[]) =>
    parents.flatMap((parent) => names.map((name) => fileSource(join(parent, name), scope, env)));
  const bearing = (scope: Scope, parents: string[]) =>
    parents.flatMap((parent) => [...inFolders(scope, [parent], OPENCODE_FILES), ...agentSources(parent, scope)]);

  return [
    ...otherHosts("user"),
    ...inFolders("user", [folders.global], ["config.json", ...OPENCODE_FILES]),
    ...(env.OPENCODE_CONFIG ? [fileSource(resolve(cwd, env.OPENCODE_CONFIG), "user", env)] : []),
    ...agentSources(folders.global, "user"),
    ...inFolders("user", [join(configHome, "mcpmoor")], OWN_FILES),
    ...otherHosts("project"),
    ...inFolders("project", outermostFirst, OPENCODE_FILES),
    ...bearing("project", folders.project),
    ...inFolders("project", outermostFirst, OWN_FILES),
    ...bearing("user", folders.user),
    ...variableSource("OPENCODE_CONFIG_CONTENT", env.OPENCODE_CONFIG_CONTENT, "user", env),
    ...otherHosts("local"),
    localSource(localFile(places)),
    ...otherHosts("managed"),
    ...managedSources(places),
  ];
}

export function managedSources({ env }: Places): Source[] {
  // OpenCode follows this variable on Windows. A user can set it, so it may add a folder, but never moves one.
  const openCode = [env.ProgramData || PROGRAM_DATA, PROGRAM_DATA].map((parent) =>
    systemFolder("opencode", "opencode", resolve(parent, "opencode")),
  );
  const own = systemFolder("mcpmoor", "mcpmoor", join(PROGRAM_DATA, "mcpmoor"));
  const files = [
    ...[...new Set(openCode)].flatMap((folder) => OPENCODE_FILES.map((name) => join(folder, name))),
    ...OWN_FILES.map((name) => join(own, name)),
  ];
  return [...files.map(managedSource), ...permissionSource(env.OPENCODE_PERMISSION)];
}

function managedSource(path: string): Source {
  const isLink = () => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  // A failed copy leaves an empty file, which would admit every server. OpenCode's file keeps OpenCode's meaning.
  const parse = (text: string) =>
    text.trim() === "" && OWN_FILES.includes(basename(path))
      ? { line: 1, message: "The file is empty. For no limits, it must hold {}." }
      : // A user chooses the variables' values, so an administrator's rules get none.
        parseWithVariables(text, {});
  const open = () => {
    try {
      return (
        openDocument(path, parse) ?? (isLink() ? { line: 1, message: "It is a link that leads nowhere." } : undefined)
      );
    } catch (error) {
      return { line: 1, message: messageOf(error) };
    }
  };
  return { path, scope: "managed", read: (readings) => layersOf(path, "managed", readings.of(path, open)) };
}

function permissionSource(text: string | undefined): Source[] {
  const [path, scope] = ["OPENCODE_PERMISSION", "managed"] as const;
  // Text such as `{}, "audit": false` would otherwise set more than rules, above the administrator's files.
  const read = () =>
    layersOf(path, scope, parseDocument(`{"permission": ${text}\n}`)).map(({ rules, problems }) => ({
      ...emptyLayer(path, scope),
      rules,
      problems,
    }));
  return text?.trim() ? [{ path, scope, read }] : [];
}

/** OpenCode's folders that may hold agents and tools, each list lowest priority first. */
export function configFolders(places: Places): { global: string; project: string[]; user: string[] } {
  const { env, cwd, home, configHome } = places;
  const user = [join(home, ".opencode"), ...(env.OPENCODE_CONFIG_DIR ? [resolve(cwd, env.OPENCODE_CONFIG_DIR)] : [])];
  const project = projectFolders(places).map((folder) => join(folder, ".opencode"));
  return { global: join(configHome, "opencode"), project: project.filter((folder) => !user.includes(folder)), user };
}

/** This project's private entries. */
export function localFile({ projectData }: Places): string {
  return join(projectData, "mcpmoor.json");
}

/** Innermost first. */
function projectFolders({ env, cwd, project, inGit }: Places): string[] {
  const isOff = /^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "");
  return isOff ? [] : ancestors(cwd, inGit ? project : undefined);
}

/** `isNamed` is for the file that `--config` names. */
export function fileSource(path: string, scope: Scope, env: Env, isNamed = false): Source {
  return {
    path,
    scope,
    read: (readings) =>
      layersOf(
        path,
        scope,
        readings.of(path, () => openDocument(path, (text) => parseWithVariables(text, env))),
        isNamed,
      ),
  };
}

function variableSource(name: string, text: string | undefined, scope: Scope, env: Env): Source[] {
  return text ? [{ path: name, scope, read: () => layersOf(name, scope, parseWithVariables(text, env)) }] : [];
}

function agentSources(parent: string, scope: Scope): Source[] {
  return AGENT_FOLDERS.map((name) => join(parent, name)).map((path) => ({
    path,
    read: (readings) => readAgentFiles(path, scope, readings),
  }));
}

/** Only our commands write this file, and a server that they put there is complete: nothing beneath shows through. */
function localSource(path: string): Source {
  const read = (readings: Readings) => {
    const document = readings.of(path, () => openDocument(path));
    const version = document && "value" in document ? document.value.version : undefined;
    if (typeof version === "number" && version > LOCAL_FORMAT) {
      const message = `This was written by a newer mcpmoor (format ${version}). Upgrade mcpmoor.`;
      return [failedLayer(path, "local", { line: 1, message })];
    }
    const layers = layersOf(path, "local", document);
    for (const entry of layers.flatMap((layer) => layer.entries)) entry.replaces = isDefining(entry);
    return layers;
  };
  return { path, scope: "local", read };
}

function layersOf(file: string, scope: Scope, document: Document | SyntaxFault | undefined, isNamed = false): Layer[] {
  if (!document) return [];
  return ["value" in document ? readOpenCode(document, file, scope, isNamed) : failedLayer(file, scope, document)];
}
