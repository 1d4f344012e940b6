import { isAbsolute, join } from "node:path";
import { HostError } from "../base/errors.js";
import { isPresent } from "../base/placeholder-files.js";
import { ancestors, type Places } from "../base/places.js";
import type { Layer } from "../config/model.js";
import { LOCAL_FORMAT, localFile, OPENCODE_FILES, OWN_FILES } from "../config/sources.js";
import type { EditTarget } from "./file.js";

/** Highest priority first. */
export const SCOPES = ["local", "project", "user"] as const;
export type EditScope = (typeof SCOPES)[number];

export function scopeNamed(name: string | undefined, valid: readonly EditScope[] = SCOPES): EditScope | undefined {
  const scope = valid.find((known) => known === name);
  if (scope || name === undefined) return scope;
  throw new HostError("usage", `--scope must be one of ${valid.join(", ")}, not "${name}".`);
}

/** The file that a scope's entries go to. `ownOnly` keeps them out of the files that OpenCode reads. */
export function targetOfScope(scope: EditScope, places: Places, { ownOnly = false } = {}): EditTarget {
  const { project, configHome } = places;
  if (scope === "local")
    return { file: localFile(places), header: { version: LOCAL_FORMAT, project }, privacy: "always" };
  if (scope === "user") {
    const folder = join(configHome, "mcpmoor");
    return { file: lastExisting([folder], OWN_FILES) ?? join(folder, "mcpmoor.json"), privacy: "whenNew" };
  }
  const own = lastExisting(projectFolders(places), OWN_FILES);
  if (own) return { file: own };
  return ownOnly ? { file: join(project, "mcpmoor.json") } : openCodeTarget("project", places);
}

export function openCodeTarget(scope: "user" | "project", places: Places): EditTarget {
  const home = scope === "user" ? join(places.configHome, "opencode") : places.project;
  const folders = scope === "user" ? [home] : [join(home, ".opencode"), ...projectFolders(places)];
  const file = lastExisting(folders, OPENCODE_FILES) ?? join(home, "opencode.json");
  return { file, header: { $schema: "https://opencode.ai/config.json" } };
}

/** Undefined for what is not the user's to edit: an administrator's file, a plugin's, or the text of a variable. */
export function targetOfLayer({ file, scope, isReadOnly }: Layer, places: Places): EditTarget | undefined {
  if (file === localFile(places)) return targetOfScope("local", places);
  return isAbsolute(file) && scope !== "managed" && !isReadOnly ? { file } : undefined;
}

function projectFolders({ cwd, project }: Places): string[] {
  return ancestors(cwd, project).reverse();
}

function lastExisting(folders: string[], names: string[]): string | undefined {
  return folders.flatMap((folder) => names.map((name) => join(folder, name))).findLast(isPresent);
}
