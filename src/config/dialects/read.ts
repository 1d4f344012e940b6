import { isObject, type JsonObject, mapStrings } from "../../base/json.js";
import type { Places } from "../../base/places.js";
import { nearest } from "../../base/suggest.js";
import { openDocument, parseDocument, valueAt } from "../document.js";
import type { Excerpts } from "../excerpt.js";
import { type EntryLayer, emptyLayer, failedLayer, type JsonPath, type Layer } from "../model.js";
import { Readings } from "../readings.js";
import { readEntry } from "../spelling.js";
import type { Dialect, ReadSection, Section } from "./dialect.js";
import { Draft } from "./draft.js";
import type { HostFile, OpenFile } from "./host-file.js";
import { translateText } from "./variables.js";

/** Written by the hosts themselves where there is nothing to say. */
const EMPTY_MEANS_ABSENT = ["args", "env", "headers", "autoApprove", "alwaysAllow", "disabledTools", "settings"];

/** The command and arguments of each server in the files read so far, for a host that merges entries. */
type Beneath = Map<string, JsonObject>;

/** The layers of one host's files, lowest priority first. */
export function readHostFiles(
  host: string,
  dialect: Dialect,
  files: HostFile[],
  places: Places,
  excerpts?: Excerpts,
  readings = new Readings(),
): Layer[] {
  const failed: Layer[] = [];
  const opened = files.flatMap((file) => {
    const document = readings.of(
      file.path,
      () =>
        dialect.skim?.(file, places, excerpts) ??
        openDocument(file.path, (text) => dialect.parse?.(text, file) ?? parseDocument(text)),
    );
    if (!document) return [];
    if ("value" in document) return { ...file, document };
    failed.push({
      ...failedLayer(file.path, file.scope, document, file.holdsRules ? "fatal" : "skipped"),
      host,
      hostPlugin: file.plugin?.name,
    });
    return [];
  });
  return [...failed, ...readOpenFiles(host, dialect, opened, places)];
}

export function readOpenFiles(host: string, dialect: Dialect, files: OpenFile[], places: Places): Layer[] {
  const beneath: Beneath = new Map();
  const sections = files.flatMap((file): ReadSection[] => {
    const newLayer = (scope = file.scope) => ({
      ...emptyLayer(file.path, scope),
      host,
      isReadOnly: file.isReadOnly,
      hostPlugin: file.plugin?.name,
    });
    if (file.holdsServers === false) return [{ ...file, layer: newLayer() }];
    const main: Section = { path: file.plugin?.section ?? rootOf(file.document.value, dialect), scope: file.scope };
    return [main, ...(dialect.moreSections?.(file, places) ?? [])].map(({ path, scope }) => ({
      ...file,
      layer: fill(newLayer(scope), path, dialect, file, places, beneath),
    }));
  });
  dialect.finish?.(sections, places);
  return sections.map(({ layer }) => layer);
}

/** People paste one host's wrapper into another's file, or leave the wrapper out. */
function rootOf(value: JsonObject, { root }: Dialect): JsonPath {
  const key = [root, "mcpServers", "servers"].find((candidate) => value[candidate] != null);
  if (key !== undefined) return [key];
  const members = Object.entries(value).filter(([name]) => name !== "$schema");
  return members.length > 0 && members.every(([, member]) => looksLikeEntry(member)) ? [] : [root];
}

export function looksLikeEntry(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const { command, url, httpUrl, serverUrl } = value;
  return Array.isArray(command) || [command, url, httpUrl, serverUrl].some((target) => typeof target === "string");
}

function fill(layer: Layer, path: JsonPath, dialect: Dialect, file: OpenFile, places: Places, beneath: Beneath): Layer {
  const { value, lineOf, duplicates } = file.document;
  const report = (line: number, message: string, severity: "entry" | "note") =>
    layer.problems.push({ file: file.path, line, message, severity });
  const servers = valueAt(value, path);
  if (isObject(servers)) {
    for (const [key, written] of Object.entries(servers)) {
      const at = [...path, key];
      if (key === "$schema") continue;
      const name = file.plugin ? `plugin:${file.plugin.name}:${key}` : key;
      if (!isObject(written)) {
        layer.entries.push({ ...readEntry(name, written, () => lineOf(at)), path: at });
        continue;
      }
      const lower = beneath.get(name);
      // A command and its arguments are one field of ours, so whichever is left out comes from beneath.
      const whole = lower && ("command" in written || "args" in written) ? { ...lower, ...written } : written;
      for (const entry of translate(new Draft(name, whole, at, file, layer, places), dialect))
        layer.entries.push(lower ? { ...entry, replaces: false, keepsEnvironment: true } : entry);
      if (dialect.mergesEntries)
        beneath.set(name, {
          command: whole.command ?? lower?.command ?? null,
          args: whole.args ?? lower?.args ?? null,
        });
    }
  } else if (servers != null) report(lineOf(path), `"${path.at(-1)}" must be an object, keyed by name.`, "entry");
  else if (path.length === 1) {
    const slip = Object.keys(value).find((key) => key !== dialect.root && nearest(key, [dialect.root]));
    if (slip) report(lineOf([slip]), `Unknown key "${slip}". Did you mean "${dialect.root}"?`, "entry");
  }
  for (const twice of duplicates) {
    if (path.every((step, at) => twice.path[at] === step))
      report(twice.line, `"${twice.path.join(".")}" is written twice, and only this one counts. Keep one.`, "note");
  }
  return layer;
}

function translate(draft: Draft, dialect: Dialect): EntryLayer[] {
  const isAbsent = ([key, value]: [string, unknown]) =>
    value === null ||
    (EMPTY_MEANS_ABSENT.includes(key) && typeof value === "object" && Object.keys(value).length === 0);
  const present = Object.fromEntries(Object.entries(draft.written).filter((member) => !isAbsent(member)));
  if (isObject(present.env))
    present.env = Object.fromEntries(Object.entries(present.env).filter(([, value]) => value !== null));
  draft.fields = mapStrings(present, (text, path) => translateText(text, path, dialect, draft)) as JsonObject;
  const hadFields = Object.keys(draft.fields).length > 0;
  dialect.adapt?.(draft);
  // A dialect empties an entry that is not a server at all.
  return hadFields && Object.keys(draft.fields).length === 0 ? [] : [draft.finish()];
}
