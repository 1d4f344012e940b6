// The host that `--for` names: which files are its own, and which servers it starts by itself.
import { basename, sep } from "node:path";
import { isObject, stableJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import type { Excerpts } from "./excerpt.js";
import { hostNamed, OPENCODE } from "./hosts.js";
import { mergeServers } from "./merge.js";
import { definitionOf, type Layer, type Problem, type Scope, type ServerEntry } from "./model.js";
import { readHost } from "./other-hosts.js";
import type { Readings } from "./readings.js";
import { servedName, servesSameConfig } from "./self-reference.js";
import { discoverSources, OWN_FILES, type Source } from "./sources.js";

const SCOPES: Scope[] = ["user", "project", "local", "managed"];

export class CallingHost {
  readonly id: string;
  /** The files, folders and variables that it reads, present or not. */
  readonly paths: string[];

  constructor(
    name: string,
    private readonly places: Places,
    private readonly excerpts?: Excerpts,
  ) {
    const host = name.trim().toLowerCase() === OPENCODE ? undefined : hostNamed(name, [OPENCODE]);
    this.id = host?.id ?? OPENCODE;
    this.paths = (host?.files(places) ?? openCodeSources(places)).map(({ path }) => path);
  }

  /** Whether the host enforces this layer's rules itself. A managed layer is never left to it. */
  owns({ file, scope }: Layer): boolean {
    return scope !== "managed" && this.reads(file);
  }

  reads(file: string): boolean {
    return this.paths.some((path) => file === path || file.startsWith(path + sep));
  }

  /** Whether this is its id or an alias. */
  isNamed(name: string): boolean {
    try {
      return new CallingHost(name, this.places).id === this.id;
    } catch {
      return false;
    }
  }

  /** The names of those of `servers` that the host would start by itself, and the faults that hide its entries. */
  async overlap(
    servers: ServerEntry[],
    files: string[],
    readings: Readings,
  ): Promise<{ names: string[]; hasGateway: boolean; problems: Problem[] }> {
    const { places } = this;
    const layers = await this.read(readings);
    const names = new Set<string>();
    const targets = new Set<string>();
    const theirs = mergeServers(layers).servers;
    const gateways = theirs.filter(
      (entry) => servesSameConfig(entry, files, places) && servedName(entry, files, places) === undefined,
    );
    for (const entry of theirs) {
      if (!entry.enabled || !definitionOf(entry) || gateways.includes(entry)) continue;
      const served = servedName(entry, files, places);
      names.add(served ?? entry.name);
      if (served === undefined) targets.add(targetOf(entry));
    }
    // To switch a moved server off in its host must not bring its tools back under other names.
    for (const entry of servers) {
      const called = isObject(entry.fields.movedFrom) ? entry.fields.movedFrom : {};
      if (theirs.some(({ name }) => name === called[this.id])) targets.add(targetOf(entry));
      // It was another host's server of a name that this host has too.
      else if (!(this.id in called) && theirs.some(({ name }) => Object.values(called).includes(name)))
        names.add(entry.name);
    }
    return {
      names: servers.filter((entry) => names.has(entry.name) || targets.has(targetOf(entry))).map(({ name }) => name),
      hasGateway: gateways.some(({ enabled }) => enabled),
      // The rules of a file that is read only for this do not apply, so a fault in it stops nothing.
      problems: layers
        .flatMap(({ file, problems }) => (files.includes(file) ? [] : problems))
        .filter(({ severity }) => severity === "fatal" || severity === "skipped")
        .map((problem) => ({ ...problem, severity: "skipped" })),
    };
  }

  /** Its layers, lowest priority first. */
  async read(readings: Readings): Promise<Layer[]> {
    if (this.id !== OPENCODE) {
      const layers = await readHost(hostNamed(this.id), this.places, this.excerpts, readings);
      return layers.toSorted((a, b) => SCOPES.indexOf(a.scope) - SCOPES.indexOf(b.scope));
    }
    const layers = await Promise.all(openCodeSources(this.places).map((source) => source.read(readings)));
    // We read "mcpServers" in its files, but OpenCode does not.
    return layers
      .flat()
      .map((layer) => ({ ...layer, entries: layer.entries.filter(({ path }) => path?.[0] === "mcp") }));
  }
}

function openCodeSources(places: Places): Source[] {
  return discoverSources(places, () => []).filter(({ path }) => !OWN_FILES.includes(basename(path)));
}

function targetOf({ fields: { command, url } }: ServerEntry): string {
  return typeof url === "string"
    ? (URL.canParse(url) ? new URL(url).href : url).replace(/\/$/, "")
    : stableJson(command ?? null);
}
