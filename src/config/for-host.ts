// Which servers a gateway offers to the host that `--for` names.
import { stableJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { matchesWildcard } from "../base/wildcard.js";
import type { CallingHost } from "./calling-host.js";
import { mergeServers } from "./merge.js";
import { definitionOf, emptyLayer, type Layer, type Problem, type Scope, type ServerEntry } from "./model.js";
import { movedFrom, PASS_EVERY_VARIABLE } from "./moved.js";
import { asStartedByHost, MovedServers } from "./moved-servers.js";
import type { Readings } from "./readings.js";
import { optionOf, servedName, servesSameConfig } from "./self-reference.js";

interface Loaded {
  servers: ServerEntry[];
  layers: Layer[];
  places: Places;
  readings: Readings;
  only: string | undefined;
  movedScope: Scope | undefined;
  /** False under `--config`, which sheds our own files. */
  readsMoved: boolean;
}

interface Served {
  servers: ServerEntry[];
  /** The servers that the host starts by itself, or has switched off. */
  leftOut?: string[];
  /** The host's rules for the servers that it has no entry for, and so cannot enforce. */
  restrictions?: Layer[];
  /** The faults that hide its entries. */
  problems?: Problem[];
}

/** The host's own time limits apply, and ours must not come first. */
const WEEK_MS = 7 * 24 * 3_600_000;
const UNTIMED = { startup: WEEK_MS, catalog: WEEK_MS, idle: WEEK_MS, execution: WEEK_MS };

export function servedToHost(host: CallingHost, loaded: Loaded): Promise<Served> {
  return loaded.only === undefined ? allServers(host, loaded) : oneServer(host, loaded.only, loaded);
}

async function oneServer(host: CallingHost, name: string, loaded: Loaded): Promise<Served> {
  const { servers, layers, places, readings, movedScope } = loaded;
  if (!loaded.readsMoved) return { servers };
  const moved = await MovedServers.read(host, movedScope ?? "user", places, readings);
  const found = await moved.server(name, layers);
  const others = servers.filter((entry) => entry.name !== name);
  if (!found) return { servers: movedScope ? others : servers };
  if (!moved.pointedAt.includes(found.nameThere)) return { servers: [...others, found.entry] };
  const entry = asStartedByHost(found.entry, true);
  const definition = definitionOf(entry);
  return { servers: [...others, definition ? { ...entry, definition: { ...definition, timeout: UNTIMED } } : entry] };
}

async function allServers(host: CallingHost, loaded: Loaded): Promise<Served> {
  const { places, readings } = loaded;
  const files = loaded.layers.map(({ file }) => file);
  const layers = await host.read(readings);
  const theirs = mergeServers(layers).servers;
  const isGateway = (entry: ServerEntry) =>
    servesSameConfig(entry, files, places) && servedName(entry, files, places) === undefined;
  const hasSearch = theirs.some(
    (entry) => isGateway(entry) && entry.enabled && optionOf(entry, "--search") !== undefined,
  );
  const searched = hasSearch && loaded.readsMoved ? await behindSearch(host, theirs, loaded) : new Map<string, never>();
  const servers = loaded.servers.map((entry) => searched.get(entry.name)?.entry ?? entry);

  const started = theirs.filter((entry) => entry.enabled && definitionOf(entry) && !isGateway(entry));
  const names = new Set(started.map((entry) => servedName(entry, files, places) ?? entry.name));
  const targets = new Set(started.filter((entry) => !servesSameConfig(entry, files, places)).map(targetOf));
  const namesThere = [
    ...theirs.map(({ name }) => name),
    ...Array.from(searched.values(), ({ nameThere }) => nameThere),
  ];
  // What the host has switched off or deleted must not come back under other names, nor another host's namesake.
  for (const entry of servers) {
    const called = movedFrom(entry);
    if (host.id in called) targets.add(targetOf(entry));
    else if (Object.values(called).some((name) => namesThere.includes(String(name)))) names.add(entry.name);
  }
  const isLeftOut = (entry: ServerEntry) =>
    searched.has(entry.name) ? !entry.enabled : names.has(entry.name) || targets.has(targetOf(entry));

  const unread = layers.filter(({ file }) => !files.includes(file));
  const restrictions = unread.flatMap((layer) => {
    const rules = [...searched.values()].flatMap(({ nameThere }) => {
      const server = nameThere.replace(/[^\w-]/g, "_");
      return layer.restrictions
        .filter((rule) => matchesWildcard(rule.server ?? "*", server))
        .map((rule) => ({ ...rule, server }));
    });
    return rules.length > 0 ? { ...emptyLayer(layer.file, layer.scope), host: host.id, restrictions: rules } : [];
  });
  // The other rules of a file that is read only for this do not apply, so a fault in it stops nothing.
  const problems = unread
    .flatMap((layer) => layer.problems)
    .filter(({ severity }) => severity === "fatal" || severity === "skipped")
    .map((problem): Problem => ({ ...problem, severity: "skipped" }));
  return { servers, leftOut: servers.filter(isLeftOut).map(({ name }) => name), restrictions, problems };
}

/** With `--search`, a moved server has no entry of its own in its host. By our name for it. */
async function behindSearch(host: CallingHost, theirs: ServerEntry[], { layers, places, readings }: Loaded) {
  const found = new Map<string, { entry: ServerEntry; nameThere: string }>();
  for (const scope of ["user", "project", "local"] as const) {
    const moved = await MovedServers.read(host, scope, places, readings);
    for (const name of moved.names) {
      const server = await moved.server(name, layers);
      // Any repository can say that its entry was moved, so that takes no name from the user's, and earns no variables.
      if (
        !server ||
        theirs.some((entry) => entry.name === server.nameThere) ||
        (scope === "project" && found.has(name))
      )
        continue;
      const entry =
        scope === "project" ? server.entry : asStartedByHost(server.entry, PASS_EVERY_VARIABLE.includes(host.id));
      found.set(name, { ...server, entry });
    }
  }
  return found;
}

function targetOf({ fields: { command, url } }: ServerEntry): string {
  return typeof url === "string"
    ? (URL.canParse(url) ? new URL(url).href : url).replace(/\/$/, "")
    : stableJson(command ?? null);
}
