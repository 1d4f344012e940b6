// Entries that `install --move` took from a host. Each names its hosts, and what they call it, in `movedFrom`.
import { basename, dirname } from "node:path";
import { isObject } from "../base/json.js";
import { findPlaces, type Places } from "../base/places.js";
import { asText } from "../base/words.js";
import { CLAUDE_CODE, OPENCODE } from "./hosts.js";
import {
  type EntryLayer,
  type EntryLocation,
  entriesOf,
  isDefining,
  type Layer,
  type Scope,
  type ServerEntry,
  serverProblem,
} from "./model.js";
import type { Readings } from "./readings.js";
import { discoverSources, OWN_FILES } from "./sources.js";

/** These give a server all of their own variables. The others choose. */
export const PASS_EVERY_VARIABLE = [CLAUDE_CODE, OPENCODE, "vscode", "zed"];

/** What each host calls the entry, by the host's id. */
export function movedFrom({ fields }: Pick<EntryLayer, "fields">): Record<string, unknown> {
  return isObject(fields.movedFrom) ? fields.movedFrom : {};
}

/** The names that its hosts have for it, where they are not ours. Rules that go by those hold too. */
export function formerNames(entry: Pick<EntryLayer, "name" | "fields">): string[] {
  return [...new Set(Object.values(movedFrom(entry)).map(asText))].filter((name) => name !== entry.name);
}

export function isOwnLayer({ file, host }: Layer): boolean {
  return host === undefined && OWN_FILES.includes(basename(file));
}

/** A moved entry is whole, as it was in its host. A project's starts beside its file, wherever `mcp` is run. */
export function withMovedWhole(layer: Layer): Layer {
  const isMoved = (entry: EntryLayer) => isDefining(entry) && "movedFrom" in entry.fields;
  if (!isOwnLayer(layer) || !layer.entries.some(isMoved)) return layer;
  const folder = layer.scope === "project" ? dirname(layer.file) : undefined;
  return {
    ...layer,
    entries: layer.entries.map((entry) => (isMoved(entry) ? { ...entry, replaces: true, folder } : entry)),
  };
}

/** Claude Code keeps local entries by folder, and uses the main checkout's in a worktree too. */
export function placesOfEntry({ path }: Pick<EntryLayer, "path">, places: Places): Places {
  const folder = path?.[0] === "projects" ? String(path[1]) : places.project;
  return folder === places.project ? places : findPlaces(folder, places.env);
}

/** Our own files of one scope, lowest priority first. */
export async function ownLayers(scope: Scope, places: Places, readings: Readings): Promise<Layer[]> {
  const sources = discoverSources(places, () => []).filter(
    (source) => source.scope === scope && OWN_FILES.includes(basename(source.path)),
  );
  return (await Promise.all(sources.map((source) => source.read(readings)))).flat().map(withMovedWhole);
}

export function lastMoved(layers: Layer[], isWanted: (entry: EntryLayer) => boolean): EntryLocation | undefined {
  return entriesOf(layers).findLast(({ entry }) => isDefining(entry) && isWanted(entry));
}

/** `judged` is the entry as its host would have it. */
export function withFaultOf(judged: EntryLayer | undefined, entry: ServerEntry): ServerEntry {
  if (!judged?.fault || !judged.hasOutsideSwitch) return entry;
  const { file, line } = entry.origin;
  return {
    ...entry,
    definition: serverProblem(entry.name, { file, line, message: judged.fault.message, severity: "entry" }),
  };
}
