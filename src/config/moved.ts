// Entries that `install --move` took from a host. Each names its hosts, and what they call it, in `movedFrom`.
import { basename, dirname } from "node:path";
import { isObject } from "../base/json.js";
import { findPlaces, type Places } from "../base/places.js";
import type { CallingHost } from "./calling-host.js";
import { CLAUDE_CODE, OPENCODE } from "./hosts.js";
import { mergeServers } from "./merge.js";
import { definitionOf, type EntryLayer, isDefining, type Layer, type Scope, type ServerEntry } from "./model.js";
import type { Readings } from "./readings.js";
import type { Definition } from "./schema.js";
import { servedName } from "./self-reference.js";
import { discoverSources, OWN_FILES } from "./sources.js";

/** These give a server all of their own variables. The others choose. */
export const PASS_EVERY_VARIABLE = [CLAUDE_CODE, OPENCODE, "vscode", "zed"];
/** The host's own time limits apply, and ours must not come first. */
const WEEK_MS = 7 * 24 * 3_600_000;

export interface Located {
  layer: Layer;
  entry: EntryLayer;
}

/** What each host calls the entry, by the host's id. */
export function movedFrom({ fields }: Pick<EntryLayer, "fields">): Record<string, unknown> {
  return isObject(fields.movedFrom) ? fields.movedFrom : {};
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

export function lastMoved(layers: Layer[], isWanted: (entry: EntryLayer) => boolean): Located | undefined {
  const all = layers.flatMap((layer) => layer.entries.map((entry) => ({ layer, entry })));
  return all.findLast(({ entry }) => isDefining(entry) && isWanted(entry));
}

/** The entries that were moved from one host and scope, as that host's gateways see them. */
export class MovedServers {
  private constructor(
    private readonly host: string,
    private readonly scope: Scope,
    /** The names that the host's entries of this scope point at, where they are switched on. */
    private readonly pointedAt: string[],
    readonly layers: Layer[],
  ) {}

  static async read(host: CallingHost, scope: Scope, places: Places, readings: Readings): Promise<MovedServers> {
    const pointers = (await host.read(readings))
      .flatMap((layer) => (layer.scope === scope ? layer.entries : []))
      .flatMap((entry) => {
        const name = servedName(entry, [], places);
        return name === undefined ? [] : { name, entry };
      });
    const projects = new Map(
      pointers.map(({ entry }) => placesOfEntry(entry, places)).map((one) => [one.project, one] as const),
    ).set(places.project, places);
    const layers = await Promise.all([...projects.values()].map((one) => ownLayers(scope, one, readings)));
    const pointedAt = pointers.flatMap(({ name, entry }) => (entry.fields.enabled === false ? [] : name));
    return new MovedServers(host.id, scope, pointedAt, layers.flat());
  }

  /** Our name for the entry that the host calls `name`. It differs where two servers had that name. */
  ownName(name: string): string | undefined {
    return lastMoved(this.layers, (entry) => movedFrom(entry)[this.host] === name)?.entry.name;
  }

  /** The moved entry alone. `layers` may limit it, but only an administrator's can change or replace it. */
  server(name: string, layers: Layer[]): ServerEntry | undefined {
    const moved = lastMoved(this.layers, (entry) => entry.name === name && this.host in movedFrom(entry));
    if (!moved) return undefined;
    const named = (layer: Layer) => ({ ...layer, entries: layer.entries.filter((entry) => entry.name === name) });
    const managed = layers.filter(({ scope }) => scope === "managed");
    const [alone] = mergeServers([moved.layer, ...managed].map(named)).servers;
    const [merged] = mergeServers(layers.map(named)).servers;
    if (!alone) return undefined;
    const isSameServer = merged !== undefined && targetKey(merged) === targetKey(alone);
    // A project's approval is of the merged entry.
    const isProjects = this.scope === "project" && merged?.origin.file === moved.layer.file;
    const entry = isProjects ? merged : isSameServer ? withLimitsOf(merged, alone) : alone;
    if (!this.pointedAt.includes(String(movedFrom(moved.entry)[this.host]))) return entry;
    const started = asStartedByHost(entry, true);
    const definition = definitionOf(started);
    return definition
      ? {
          ...started,
          definition: {
            ...definition,
            timeout: { startup: WEEK_MS, catalog: WEEK_MS, idle: WEEK_MS, execution: WEEK_MS },
          },
        }
      : started;
  }
}

/** The server gets the folder, variables and roots that its host gives the gateway, unless its entry narrows them. */
export function asStartedByHost(entry: ServerEntry, passesEveryVariable: boolean): ServerEntry {
  const written = definitionOf(entry);
  if (!written) return entry;
  const definition: Definition = { roots: "client", ...written };
  if (definition.type === "local" && passesEveryVariable) definition.inheritEnv ??= true;
  return { ...entry, definition, folder: undefined, isStartedHere: !entry.fromProject };
}

function targetKey({ fields: { command, url } }: ServerEntry): string {
  return JSON.stringify([command, url]);
}

function withLimitsOf(merged: ServerEntry, alone: ServerEntry): ServerEntry {
  const own = definitionOf(alone);
  if (!own) return alone;
  const listOf = (key: string) => (Array.isArray(merged.fields[key]) ? merged.fields[key].map(String) : undefined);
  const [included, excluded = []] = [listOf("includeTools"), listOf("excludeTools")];
  // Another file may confine it, but not widen a sandbox that it has.
  const theirs = definitionOf(merged);
  const confining = own.type === "local" && !own.sandbox && theirs?.type === "local" && theirs.sandbox;
  const definition = {
    ...own,
    includeTools: own.includeTools?.filter((tool) => included?.includes(tool) ?? true) ?? included,
    excludeTools: [...new Set([...(own.excludeTools ?? []), ...excluded])],
    ...(confining && { sandbox: confining }),
  };
  const originOf: ServerEntry["originOf"] = (path) =>
    (/^(in|ex)cludeTools$/.test(String(path[0])) && String(path[0]) in merged.fields ? merged : alone).originOf(path);
  return { ...alone, enabled: alone.enabled && merged.enabled, definition, originOf };
}
