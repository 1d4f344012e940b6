// The edits of an install.
import { realpathSync } from "node:fs";
import { type JsonObject, stableJson } from "../../../base/json.js";
import { parseDocument } from "../../../config/document.js";
import type { EntryLayer } from "../../../config/model.js";
import { Readings } from "../../../config/readings.js";
import { optionOf } from "../../../config/self-reference.js";
import { readEntry } from "../../../config/spelling.js";
import { parseToml } from "../../../config/toml.js";
import { putEntry } from "../../../edit/entries.js";
import { type EditTarget, previewEdit } from "../../../edit/file.js";
import { connectionOf } from "../../../move/formats.js";
import { entryEdits, type HostEntry, type HostFiles } from "../../../move/host-files.js";
import type { Move } from "../../../move/plan-moves.js";
import { pointerEntry } from "../../../move/pointer.js";
import type { Context } from "../../context.js";
import type { EntryChange } from "../../setup/changes.js";

/**
 * The user's file gets absolute paths, because a host that is started from a desktop has neither `mcp` nor `node` on
 * its PATH. A project's file is shared, so it cannot. The options of an `earlier` entry are kept.
 */
export function serveWords(
  { io, flags }: Context,
  host: HostFiles,
  words: string[],
  scope = "user",
  earlier?: EntryLayer,
): string[] {
  const passedOn = (["agent", "from"] as const).flatMap((key) => {
    const value = flags[key] ?? (earlier && optionOf(earlier, `--${key}`));
    return value === undefined ? [] : [`--${key}`, value];
  });
  return [
    ...(host.scope === "project" ? ["mcp"] : [process.execPath, realpathSync(io.argv[0] ?? "")]),
    ...["serve", ...words, "--for", host.id],
    ...(scope === "user" ? [] : ["--scope", scope]),
    ...passedOn,
  ];
}

export function copyChange({ copy: { target, name, fields, replaced }, scope }: Move): EntryChange {
  const plan = (file: JsonObject) => putEntry(file, name, fields, replaced !== undefined);
  return { target, name, before: replaced?.entry.fields, after: fields, isProjects: scope === "project", plan };
}

export function pointerChange(context: Context, host: HostFiles, { name, scope, source, copy }: Move): EntryChange {
  const pointer = pointerEntry(host, serveWords(context, host, [name], scope), [copy.fields], source.written);
  return entryChange({ file: source.layer.file }, source.path, source, pointer);
}

/** Only what it starts is shown, in our spelling, for which we know where secrets stand. */
export function entryChange(
  target: EditTarget,
  path: string[],
  source: HostEntry | undefined,
  to: JsonObject | undefined,
): EntryChange {
  const name = path.at(-1) ?? "";
  const before = source && (to ? connectionOf(source.entry.fields) : source.entry.fields);
  const after = to && { type: "local", ...readEntry(name, connectionOf(to), () => 1).fields };
  return { target, name, before, after, plan: entryEdits(path, source?.written, to) };
}

export function isChange({ before, after }: EntryChange): boolean {
  return stableJson(before) !== stableJson(after);
}

/** The files as these changes would leave them. Of two changes to one of our entries, the later counts. */
export async function staged(changes: EntryChange[]): Promise<Readings> {
  const readings = new Readings();
  for (const file of new Set(changes.map(({ target }) => target.file))) {
    const own = changes.filter(({ target }) => target.file === file);
    const plan = (current: JsonObject) => {
      const edits = own.flatMap((change) => change.plan(current));
      return [...new Map(edits.map((edit) => [stableJson(edit.path), edit])).values()];
    };
    const { after } = await previewEdit({ ...own[0]?.target, file }, plan);
    readings.byPath.set(file, (/\.toml$/i.test(file) ? parseToml : parseDocument)(after.replace(/^\ufeff/, "")));
  }
  return readings;
}
