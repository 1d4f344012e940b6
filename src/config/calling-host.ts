// The host that `--for` names: which files are its own, and which servers it starts by itself.
import { basename, sep } from "node:path";
import { stableJson } from "../base/json.js";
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
  ) {
    const host = name.trim().toLowerCase() === OPENCODE ? undefined : hostNamed(name, [OPENCODE]);
    this.id = host?.id ?? OPENCODE;
    this.paths = (host?.files(places) ?? openCodeSources(places)).map(({ path }) => path);
  }

  /** Whether the host enforces this layer's rules itself. A managed layer is never left to it. */
  owns({ file, scope }: Layer): boolean {
    return scope !== "managed" && this.paths.some((path) => file === path || file.startsWith(path + sep));
  }

  /** The names of those of `servers` that the host would start by itself, and the faults that hide its entries. */
  async overlap(
    servers: ServerEntry[],
    files: string[],
    readings: Readings,
    excerpts?: Excerpts,
  ): Promise<{ names: string[]; problems: Problem[] }> {
    const { places } = this;
    const layers = await this.read(readings, excerpts);
    const names = new Set<string>();
    const targets = new Set<string>();
    for (const entry of mergeServers(layers).servers) {
      if (!entry.enabled || !definitionOf(entry)) continue;
      const served = servedName(entry, files, places);
      if (served !== undefined) names.add(served);
      else if (!servesSameConfig(entry, files, places)) {
        names.add(entry.name);
        targets.add(targetOf(entry));
      }
    }
    return {
      names: servers.filter((entry) => names.has(entry.name) || targets.has(targetOf(entry))).map(({ name }) => name),
      // The rules of a file that is read only for this do not apply, so a fault in it stops nothing.
      problems: layers
        .flatMap(({ file, problems }) => (files.includes(file) ? [] : problems))
        .filter(({ severity }) => severity === "fatal" || severity === "skipped")
        .map((problem) => ({ ...problem, severity: "skipped" })),
    };
  }

  /** Its layers, lowest priority first. */
  private async read(readings: Readings, excerpts?: Excerpts): Promise<Layer[]> {
    if (this.id !== OPENCODE) {
      const layers = await readHost(hostNamed(this.id), this.places, excerpts, readings);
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
