import { dirname, isAbsolute, relative } from "node:path";
import { type JsonObject, mapStrings, stableJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { isOwnFile } from "../config/deferred.js";
import { definitionOf, type ServerEntry } from "../config/model.js";
import { hasDeferred } from "../config/placeholders.js";
import { type Approvable, STORED } from "./approvals.js";

export function serverItem(entry: ServerEntry, places: Places): Approvable {
  const { enabled: _, ...own } = entry.fields;
  const fields = entry.fromProject ?? own;
  // A relative {file:} is read beside the config, so the same text elsewhere reads another file.
  const readsFiles = stableJson(fields).includes("{file:");
  const folder = readsFiles ? relative(places.project, dirname(entry.origin.file)) || "." : undefined;
  const projectFiles = entry.fromProject && entry.projectFiles.map((file) => relative(places.project, file));
  const content = stableJson(withLiveFields({ ...fields, filesRelativeTo: folder }, entry, places), 2);
  return { kind: "server", name: entry.name, content, [STORED]: { projectFiles, projectSwitch: entry.projectSwitch } };
}

/**
 * The same text is live in mcpmoor.json, plain elsewhere and was plain in 0.1.0, and a command depends on its folder.
 * So an entry with live fields is wrapped: as a key beside the others, the list could have been forged in advance.
 */
function withLiveFields(fields: JsonObject, entry: ServerEntry, { project }: Places): JsonObject {
  const live: [field: string, folder: string][] = [];
  const written = mapStrings(fields, (text, path) => {
    if (!/\{(cmd|keychain):/.test(text)) return text;
    const { file } = entry.originOf(path);
    // Another host's reader escapes this text, which 0.1.0 did not.
    if (!isOwnFile(file)) return text.replace(/(\{(?:cmd|keychain):):/g, "$1");
    if (hasDeferred(text)) live.push([path.join("."), relative(project, dirname(file)) || "."]);
    return text;
  }) as JsonObject;
  return live.length === 0 ? written : { entry: written, liveIn: Object.fromEntries(live) };
}

/** A tool file's text, and that of the files it imports by a relative path. */
export function fileItem(
  { path, code }: { path: string; code: Map<string, string> | Error },
  { project }: Places,
): Approvable {
  const parts = [...(code instanceof Error ? [] : code)].map(([file, text]) =>
    file === path ? text : `// Imported from ${relative(project, file)}\n${text}`,
  );
  return { kind: "file", name: relative(project, path), content: parts.join("\n") };
}

export function folderItem(places: Places): Approvable {
  return { kind: "folder", name: "", content: places.project };
}

/** Whether a local server names something relative to the folder that it starts in. */
export function needsProjectFolder(entry: ServerEntry): boolean {
  const definition = definitionOf(entry);
  if (definition?.type !== "local") return false;
  if (stableJson(definition).includes("{project:path}")) return true;
  const isRelative = (path: string) => !isAbsolute(path) && !/^(~|\{env:|<env:|\{file:)/.test(path);
  const { cwd, envFile, command } = definition;
  if (envFile !== undefined && isRelative(envFile)) return true;
  const { read = [], write = [] } = typeof definition.sandbox === "object" ? definition.sandbox : {};
  if ([...read, ...write].some(isRelative)) return true;
  if (cwd !== undefined) return isRelative(cwd);
  const [program = "", ...args] = command;
  return (/[/\\]/.test(program) && isRelative(program)) || args.some((word) => /(^|=)\.\.?([/\\]|$)/.test(word));
}
