// A moved entry as its own host is served it.
import type { Places } from "../base/places.js";
import type { CallingHost } from "./calling-host.js";
import { mergeServers } from "./merge.js";
import { definitionOf, hasSameTarget, type Layer, type Scope, type ServerEntry } from "./model.js";
import { lastMoved, movedFrom, ownLayers, placesOfEntry, withFaultOf } from "./moved.js";
import type { Readings } from "./readings.js";
import type { Definition } from "./schema.js";
import { servedName } from "./self-reference.js";

/** The entries that were moved from one host and scope. */
export class MovedServers {
  private constructor(
    private readonly host: CallingHost,
    private readonly scope: Scope,
    private readonly readings: Readings,
    /** The names that the host's entries of this scope point at, where they are switched on. */
    readonly pointedAt: string[],
    private readonly layers: Layer[],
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
    return new MovedServers(host, scope, readings, pointedAt, layers.flat());
  }

  /** Our names for them. */
  get names(): string[] {
    return this.layers.flatMap(({ entries }) =>
      entries.flatMap((entry) => (this.host.id in movedFrom(entry) ? entry.name : [])),
    );
  }

  /** Our name for the entry that the host calls `name`. It differs where two servers had that name. */
  ownName(name: string): string | undefined {
    return lastMoved(this.layers, (entry) => movedFrom(entry)[this.host.id] === name)?.entry.name;
  }

  /** The moved entry alone. `layers` may limit it, but only an administrator's can change or replace it. */
  async server(name: string, layers: Layer[]): Promise<{ entry: ServerEntry; nameThere: string } | undefined> {
    const moved = lastMoved(this.layers, (entry) => entry.name === name && this.host.id in movedFrom(entry));
    const merge = (from: Layer[]) =>
      mergeServers(from.map((layer) => ({ ...layer, entries: layer.entries.filter((entry) => entry.name === name) })))
        .servers[0];
    const alone = moved && merge([moved.layer, ...layers.filter(({ scope }) => scope === "managed")]);
    if (!moved || !alone) return undefined;
    const merged = merge(layers);
    // The user's own limits are taken apart, so that a project's entry cannot cover them.
    const limiting = [merge(layers.filter(({ scope }) => scope !== "project")), merged].flatMap((other) =>
      other && hasSameTarget(other.fields, alone.fields) ? other : [],
    );
    // A project's approval is of the merged entry.
    const isProjects = this.scope === "project" && merged?.origin.file === moved.layer.file;
    const entry = isProjects ? merged : limiting.reduce(withLimitsOf, alone);

    const nameThere = String(movedFrom(moved.entry)[this.host.id]);
    const judged = await this.host.judge(nameThere, entry.fields, this.readings);
    const { enabled = true, excludeTools } = judged?.fields ?? {};
    const ofHost = { ...entry, enabled: enabled !== false, fields: { excludeTools } };
    return { entry: withFaultOf(judged, withLimitsOf(entry, ofHost)), nameThere };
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

function withLimitsOf(entry: ServerEntry, other: ServerEntry): ServerEntry {
  const [own, theirs] = [definitionOf(entry), definitionOf(other)];
  if (!own) return entry;
  const listOf = (key: string) => (Array.isArray(other.fields[key]) ? other.fields[key].map(String) : undefined);
  const [included, excluded = []] = [listOf("includeTools"), listOf("excludeTools")];
  // Another file may confine it, but not widen a sandbox that it has. A project chooses no grants for it.
  const isUsers = theirs?.type === "local" && other.originOf(["sandbox"]).scope !== "project";
  const sandbox = own.type === "local" && !own.sandbox && isUsers && theirs.sandbox;
  const definition = {
    ...own,
    includeTools: own.includeTools?.filter((tool) => included?.includes(tool) ?? true) ?? included,
    excludeTools: [...new Set([...(own.excludeTools ?? []), ...excluded])],
    ...(sandbox && { sandbox }),
  };
  const originOf: ServerEntry["originOf"] = (path) =>
    (/^(in|ex)cludeTools$/.test(String(path[0])) && listOf(String(path[0])) ? other : entry).originOf(path);
  return { ...entry, enabled: entry.enabled && other.enabled, definition, originOf };
}
