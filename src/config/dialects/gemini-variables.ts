import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { messageOf } from "../../base/errors.js";
import { readConfigText } from "../../base/files.js";
import { stableJson } from "../../base/json.js";
import { ancestors, isInside, type Places } from "../../base/places.js";
import type { Layer } from "../model.js";

/** Gemini CLI fills placeholders from the nearest .env file too. A project's counts only for the project's entries. */
export function addDotenvVariables(layer: Layer, { env, cwd, project, home }: Places): void {
  if (!layer.entries.some(({ fields }) => stableJson(fields).includes("{env:"))) return;
  const ownHome = env.GEMINI_CLI_HOME || home;
  const projectFolders = ancestors(cwd, project).filter((folder) => !isInside(folder, ownHome));
  const own = nearestVariables([ownHome], layer);
  const ofProject = layer.scope === "project" ? nearestVariables(projectFolders, layer) : [];
  for (const entry of layer.entries) {
    const text = stableJson(entry.fields);
    const isUsed = ([name]: [string, string]) => ["}", ":-"].some((end) => text.includes(`{env:${name}${end}`));
    const fromProject = ofProject.filter(isUsed);
    entry.variables = {
      defaults: Object.fromEntries([...own.filter(isUsed), ...fromProject]),
      fromProject: fromProject.length > 0 ? Object.fromEntries(fromProject) : undefined,
    };
  }
}

function nearestVariables(folders: string[], layer: Layer): [string, string][] {
  const file = folders
    .flatMap((folder) => [join(folder, ".gemini/.env"), join(folder, ".env")])
    // A Python environment is often a folder of this name.
    .find((path) => existsSync(path) && statSync(path).isFile());
  if (file === undefined) return [];
  try {
    const text = readConfigText(file) ?? "";
    return Object.entries(parseEnv(text.replaceAll("\r\n", "\n")) as Record<string, string>);
  } catch (error) {
    layer.problems.push({ file, line: 1, message: messageOf(error), severity: "note" });
    return [];
  }
}
