import { HostError } from "../../../base/errors.js";
import { type JsonObject, stableJson } from "../../../base/json.js";
import { shortPath } from "../../../base/places.js";
import { valueAt } from "../../../config/document.js";
import { loadConfig } from "../../../config/load.js";
import { mergeServers } from "../../../config/merge.js";
import type { EntryLayer, Layer, ServerEntry } from "../../../config/model.js";
import { readEntry } from "../../../config/spelling.js";
import { entryPaths } from "../../../edit/entries.js";
import { type Edit, type EditTarget, editFile, previewEdit } from "../../../edit/file.js";
import { targetOfLayer } from "../../../edit/targets.js";
import type { Snapshot } from "../../../host/snapshot.js";
import { type Pin, pinnedWord } from "../../../registry/pins.js";
import { Approvals } from "../../../trust/approvals.js";
import { serverItem } from "../../../trust/items.js";
import type { Context } from "../../context.js";
import { withWord } from "./trial.js";

/** The change of one word in an entry's command, and of the approval that holds that word. */
export class PinMove {
  private readonly word: string;
  private readonly command: unknown[];
  private readonly layer: Layer | undefined;

  constructor(
    private readonly context: Context,
    private readonly snapshot: Snapshot,
    private readonly entry: ServerEntry,
    private readonly pin: Pin,
    version: string,
  ) {
    this.word = pinnedWord(pin, version);
    this.command = withWord(entry, pin, this.word);
    const { file, scope } = entry.originOf(["command"]);
    this.layer = snapshot.config.layers.findLast((layer) => layer.file === file && layer.scope === scope);
  }

  /** Throws why it cannot be made. */
  async check(): Promise<void> {
    await previewEdit(this.target(), (file) => this.edits(file));
    const { layers } = this.snapshot.config;
    const moved = (own: EntryLayer) =>
      own.name === this.entry.name ? { ...own, fields: { ...own.fields, command: this.command } } : own;
    const merged = (all: Layer[]) => mergeServers(all).servers.find(({ name }) => name === this.entry.name)?.fields;
    const after = layers.map((layer) =>
      layer === this.layer ? { ...layer, entries: layer.entries.map(moved) } : layer,
    );
    // A command that differs from the one beneath it no longer gets that entry's variables.
    if (stableJson(merged(after)) !== stableJson({ ...merged(layers), command: this.command }))
      throw this.byHand("Two files give this command, and it would lose what it takes from the lower one.");
  }

  async make(): Promise<void> {
    const { context, entry } = this;
    const { places } = context;
    // These are the stored ones, whatever --trust says.
    const approvals = new Approvals(places);
    const wasApproved = approvals.has(serverItem(entry, places));
    await editFile(this.target(), (file) => this.edits(file));
    if (!wasApproved || context.flags.config !== undefined) return;
    const now = (await loadConfig(places, context.configOptions)).servers.find(({ name }) => name === entry.name);
    if (now && stableJson(now.fields) === stableJson({ ...entry.fields, command: this.command }))
      await approvals.approve([serverItem(now, places)]);
  }

  private target(): EditTarget {
    const { layer, context } = this;
    const target = layer && !layer.host && !layer.isReadOnly ? targetOfLayer(layer, context.places) : undefined;
    if (target) return target;
    const file = shortPath(this.entry.originOf(["command"]).file, context.places);
    throw this.byHand(`It is in ${file}, which ${layer?.host ? "is another host's" : "cannot be edited"}.`);
  }

  private edits(file: JsonObject): Edit[] {
    const { entry, pin, word } = this;
    const [path = []] = entryPaths(file, entry.name);
    const written = valueAt(file, [...path, "command"]);
    const { command } = readEntry(entry.name, valueAt(file, path), () => 1).fields;
    if (!Array.isArray(command) || stableJson(command) !== stableJson(entry.fields.command))
      throw this.byHand("Its command is not written as it was read.");
    const args = valueAt(file, [...path, "args"]);
    const firstArg = command.length - (Array.isArray(args) ? args.length : 0);
    if (pin.at >= firstArg) return [{ path: [...path, "args", pin.at - firstArg], value: word }];
    if (Array.isArray(written)) return [{ path: [...path, "command", pin.at], value: word }];
    return [{ path: [...path, "command"], value: this.command.slice(0, firstArg) }];
  }

  private byHand(why: string): HostError {
    return new HostError("config", why, { hint: `To update it, write ${this.word} in its command.` });
  }
}
