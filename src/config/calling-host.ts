// The host that `--for` names, and which files are its own.
import { basename, sep } from "node:path";
import { type JsonObject, mapStrings } from "../base/json.js";
import type { Places } from "../base/places.js";
import type { Excerpts } from "./excerpt.js";
import { hostNamed, OPENCODE, type OtherHost } from "./hosts.js";
import type { EntryLayer, Layer, Scope } from "./model.js";
import { readHost } from "./other-hosts.js";
import { Readings } from "./readings.js";
import { discoverSources, OWN_FILES, type Source } from "./sources.js";

const SCOPES: Scope[] = ["user", "project", "local", "managed"];
/** Stands for a file that holds one moved entry. */
const MOVED = "(moved)";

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

  /**
   * A moved entry as the host would have it under this name, were it still there. Its lists of servers go by a name, a
   * command or a URL, and see none of those in a gateway.
   */
  async judge(name: string, { command, url }: JsonObject, readings: Readings): Promise<EntryLayer | undefined> {
    if (this.id === OPENCODE) return undefined;
    const host = hostNamed(this.id);
    const [program, ...args] = Array.isArray(command) ? command : [];
    const written = mapStrings(program === undefined ? { url } : { command: program, args }, (text) =>
      text.replace(/\{env:(\w+(?::-[^{}]*)?)\}/g, "$${$1}"),
    );
    const document = { value: { [(await host.dialect()).root]: { [name]: written } }, lineOf: () => 1, duplicates: [] };
    const files: OtherHost["files"] = (...given) => [{ path: MOVED, scope: "user" }, ...host.files(...given)];
    const staged = new Readings([...readings.byPath, [MOVED, document]]);
    const layers = await readHost({ ...host, files }, this.places, this.excerpts, staged);
    return layers.find(({ file }) => file === MOVED)?.entries[0];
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
