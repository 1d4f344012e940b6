import { existsSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject, stableJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { CallingHost } from "../config/calling-host.js";
import { valueAt } from "../config/document.js";
import { hostNamed, OPENCODE, type OtherHost, otherHosts } from "../config/hosts.js";
import { describeProblem } from "../config/load.js";
import type { EntryLayer, Layer } from "../config/model.js";
import { readHost } from "../config/other-hosts.js";
import type { Readings } from "../config/readings.js";
import { placeFor } from "../edit/entries.js";
import type { Edit, EditTarget } from "../edit/file.js";
import { openCodeTarget } from "../edit/targets.js";
import { type Format, formatOf } from "./formats.js";

export const GATEWAY_NAME = "mcpmoor";
/** `user` covers Claude Code's local entries too, since they are in the user's file. */
export type InstallScope = "user" | "project";

export interface HostEntry {
  layer: Layer;
  entry: EntryLayer;
  path: string[];
  /** As it stands in the file. */
  written: JsonObject;
}

/** The files of one host that `install` and `uninstall` may edit. */
export class HostFiles {
  readonly id: string;
  readonly title: string;
  readonly format: Format;
  readonly caller: CallingHost;
  /** Undefined for OpenCode. */
  private readonly other: OtherHost | undefined;

  constructor(
    name: string,
    readonly scope: InstallScope,
    readonly places: Places,
  ) {
    this.caller = new CallingHost(name, places);
    this.id = this.caller.id;
    this.other = this.id === OPENCODE ? undefined : hostNamed(this.id);
    this.title = this.other?.title ?? "OpenCode";
    this.format = formatOf(this.id);
  }

  /** The hosts that the words name. `all` is those that have a config in this scope. */
  static named(words: string[], scope: InstallScope, places: Places): HostFiles[] {
    const every = () => [OPENCODE, ...otherHosts().map(({ id }) => id)].map((id) => new HostFiles(id, scope, places));
    const hosts = words
      .flatMap((word) => word.split(","))
      .flatMap((word) =>
        word.toLowerCase() === "all" ? every().filter((host) => host.hasConfig()) : new HostFiles(word, scope, places),
      );
    if (hosts.length > 0) return [...new Map(hosts.map((host) => [host.id, host])).values()];
    throw new HostError("config", `No host has a config ${scope === "user" ? "of yours" : "in this project"}.`, {
      hint: "Name the host in place of all.",
    });
  }

  /** The file that a new entry goes to. */
  get target(): EditTarget {
    if (!this.other) return openCodeTarget(this.scope, this.places);
    const files = this.serverFiles();
    const file = (this.scope === "user" ? files.findLast((path) => existsSync(path)) : undefined) ?? files[0];
    if (file === undefined)
      throw new HostError("usage", `${this.title} has no file for a project here.`, { hint: "Leave out --scope." });
    return { file, privacy: this.scope === "user" ? "whenNew" : undefined };
  }

  /** Where a new entry goes in `target`. */
  async placeOf(name: string, readings: Readings): Promise<string[]> {
    return this.other
      ? [(await this.other.dialect()).root, name]
      : placeFor(contentOf(this.target.file, readings), name);
  }

  /** Every layer of the host, lowest priority first. A file that cannot be read may hold a rule, so it is an error. */
  async layers(readings: Readings): Promise<Layer[]> {
    const layers = await this.caller.read(readings);
    const broken = layers
      .flatMap((layer) => layer.problems)
      .find(({ severity, file }) => severity === "fatal" || (severity === "skipped" && this.isEditable(file)));
    if (broken) throw new HostError("config", describeProblem(broken, this.places), { hint: "Fix it, and try again." });
    return layers;
  }

  /** The entries of these layers, as they are written. */
  entriesIn(layers: Layer[], readings: Readings): HostEntry[] {
    return layers.flatMap((layer) =>
      layer.entries.flatMap((entry) => {
        const path = (entry.path ?? []).map(String);
        const written = valueAt(contentOf(layer.file, readings), path);
        return path.length > 0 && isObject(written) ? { layer, entry, path, written } : [];
      }),
    );
  }

  isInScope({ layer }: HostEntry): boolean {
    return (layer.scope === "project") === (this.scope === "project") && this.isEditable(layer.file, layer);
  }

  /** The entry without what the host's other files add to it, since the host goes on adding that itself. */
  async alone({ layer, entry }: HostEntry, readings: Readings): Promise<Layer> {
    const { other, places } = this;
    const files = () => other?.files(places).filter(({ path }) => path === layer.file) ?? [];
    const layers = other ? await readHost({ ...other, files }, places, undefined, readings) : [layer];
    const isSame = ({ path }: EntryLayer) => stableJson(path) === stableJson(entry.path);
    return { ...layer, entries: layers.flatMap(({ entries }) => entries.filter(isSame)) };
  }

  /** The folder of the project that a file of the project belongs to. */
  folderOf({ layer, entry }: HostEntry): string {
    return entry.folder ?? dirname(layer.file).replace(/[/\\]\.opencode$/, "");
  }

  private hasConfig(): boolean {
    return this.other ? this.serverFiles().some((path) => existsSync(path)) : existsSync(this.target.file);
  }

  private isEditable(file: string, layer?: Layer): boolean {
    return this.other ? this.serverFiles().includes(file) : isAbsolute(file) && layer?.scope !== "managed";
  }

  private serverFiles(): string[] {
    return (this.other?.files(this.places) ?? [])
      .filter((file) => file.scope === this.scope && file.holdsServers !== false && !file.isReadOnly)
      .map(({ path }) => path);
  }
}

export function contentOf(file: string, readings: Readings): JsonObject {
  const document = readings.byPath.get(file);
  return isObject(document) && isObject(document.value) ? document.value : {};
}

/** Turns one entry into another, key by key, so that the rest of it keeps its bytes and comments. */
export function entryEdits(path: string[], from: JsonObject | undefined, to: JsonObject | undefined) {
  return (current: JsonObject): Edit[] => {
    if (stableJson(valueAt(current, path)) !== stableJson(from))
      throw new HostError("config", `The entry "${path.at(-1)}" has just been changed.`, { hint: "Try again." });
    if (!from || !to) return [{ path, value: to }];
    return [...new Set([...Object.keys(to), ...Object.keys(from)])]
      .filter((key) => stableJson(from[key]) !== stableJson(to[key]))
      .map((key) => ({ path: [...path, key], value: to[key] }));
  };
}
