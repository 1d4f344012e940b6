import { UNREADABLE } from "../base/files.js";
import { fingerprint, isObject, type JsonObject, mapStrings, stableJson } from "../base/json.js";
import { isSecretName } from "../base/secrets.js";
import { commandsIn } from "./deferred.js";
import { valueAt } from "./document.js";
import {
  type EntryLocation,
  isDefining,
  type JsonPath,
  type Layer,
  type Origin,
  type Problem,
  type ServerEntry,
  serverProblem,
} from "./model.js";
import { validateEntry } from "./validate.js";

/** What a lower layer meant for its own program or URL, and must not reach another. */
const BOUND_TO_TARGET = ["headers", "headersHelper", "environment", "envFile", "inheritEnv", "oauth", "tls"];
const ONLY_FOR = { command: ["type", "url", "transport"], url: ["type", "command", "cwd"] };

export function mergeServers(layers: Layer[]): { servers: ServerEntry[]; problems: Problem[] } {
  const byName = new Map<string, EntryLocation[]>();
  for (const layer of layers) {
    for (const entry of layer.entries) byName.set(entry.name, [...(byName.get(entry.name) ?? []), { layer, entry }]);
  }
  const problems: Problem[] = [];
  const servers = [...byName].flatMap(([name, all]) => mergeServer(name, withoutDeclined(all), problems) ?? []);
  return { servers, problems };
}

/** The server as it would be if no other file spoke of it. */
export function serverOf({ layer, entry }: EntryLocation): ServerEntry | undefined {
  return mergeServer(entry.name, [{ layer, entry }], []);
}

function mergeServer(name: string, all: EntryLocation[], problems: Problem[]): ServerEntry | undefined {
  const counted = sinceReplacement(all);
  const fields = mergeFields(counted);
  const originOf = (path: JsonPath): Origin => {
    const source =
      counted.findLast(({ entry }) => valueAt(entry.fields, path) !== undefined) ??
      counted.findLast(defines) ??
      all.at(-1);
    if (!source) throw new Error(`The entry ${name} has no source.`);
    return { file: source.layer.file, line: source.entry.lineOf(path), scope: source.layer.scope };
  };
  const definer = counted.findLast(defines) ?? counted.at(-1);
  if (!definer) return undefined;
  const origin = { file: definer.layer.file, line: definer.entry.lineOf([]), scope: definer.layer.scope };
  const faulty = counted.find(({ entry }) => entry.fault);
  const fault = faulty?.entry.fault && { ...faulty.entry.fault, file: faulty.layer.file };

  const keys = Object.keys(fields);
  if (!fault && keys.length > 0 && keys.every((key) => key === "enabled" || key === "allowEnv")) {
    const message = `"${name}" only switches a server on or off, but no file defines it. Add its "type" and "command" or "url", or remove it.`;
    // A private switch may be for a server that only --from brings in.
    if ("enabled" in fields && origin.scope !== "local")
      problems.push({ file: origin.file, line: origin.line, message, severity: "note" });
    return undefined;
  }

  const { definition, notes } = validateEntry(name, fields, originOf, fault);
  problems.push(...("severity" in definition ? [definition] : []), ...notes);
  for (const { layer, entry } of counted) {
    for (const { line, message } of entry.notes ?? [])
      problems.push(serverProblem(name, { file: layer.file, line, message, severity: "note" }));
  }
  mapStrings({ ...fields, description: undefined }, (text, path) => {
    if (!text.includes(UNREADABLE)) return text;
    const { file, line } = originOf(path.slice(0, 1));
    const message = `"${path[0]}" has a character that is not UTF-8. Save the file as UTF-8.`;
    problems.push(serverProblem(name, { file, line, message, severity: "note" }));
    return text;
  });
  const own = all.filter((contribution) => !projectFileOf(contribution));
  const switchedOn = (merged: JsonObject) => stableJson({ ...merged, enabled: merged.enabled ?? true });
  const ownFields = own.length < all.length ? mergeFields(sinceReplacement(own)) : fields;
  const { variables } = definer.entry;
  const hostVariables = variables?.fromProject && forApproval(variables.fromProject);
  // The same command would run in the project's folder.
  const runsHere =
    !("severity" in definition) && commandsIn(definition).some(({ path }) => originOf(path).scope === "project");
  const isChangedByProject =
    hostVariables || runsHere || (ownFields !== fields && switchedOn(ownFields) !== switchedOn(fields));
  const ofProject = counted.filter(projectFileOf);
  const { enabled, ...projectFields } = mergeFields(ofProject);
  const switchesOn = enabled === true || (enabled !== false && ofProject.some(({ entry }) => entry.replaces));
  const overrides = ownFields.enabled === false && fields.enabled !== false;
  return {
    name,
    type: fields.type === "remote" || (fields.type !== "local" && "url" in fields) ? "remote" : "local",
    enabled: fields.enabled !== false,
    origin,
    fields,
    originOf,
    folder: definer.entry.folder,
    definition,
    fromProject: isChangedByProject
      ? { ...projectFields, command: fields.command, url: fields.url, ...(hostVariables && { hostVariables }) }
      : undefined,
    projectSwitch: overrides ? "overrides" : switchesOn ? "on" : undefined,
    projectFiles: all.flatMap((contribution) => projectFileOf(contribution) ?? []),
    variables,
    secretVariables: counted.flatMap(({ entry }) => entry.secretVariables ?? []),
    allowedVariables: own.flatMap(({ entry }) => (Array.isArray(entry.fields.allowEnv) ? entry.fields.allowEnv : [])),
  };
}

function projectFileOf({ layer, entry }: EntryLocation): string | undefined {
  return layer.scope === "project" ? layer.file : entry.switchedOnBy;
}

/** An approval is shown and stored, so it holds only a digest of a secret. */
function forApproval(variables: Record<string, string>): JsonObject {
  return Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [name, isSecretName(name) ? `#${fingerprint(value)}` : value]),
  );
}

function sinceReplacement(contributions: EntryLocation[]): EntryLocation[] {
  return contributions.slice(
    Math.max(
      0,
      contributions.findLastIndex(({ entry }) => entry.replaces),
    ),
  );
}

function withoutDeclined(all: EntryLocation[]): EntryLocation[] {
  const others = all.filter(({ entry }) => !entry.isDeclined);
  return others.some(defines) ? others : all;
}

function defines({ entry }: EntryLocation): boolean {
  return isDefining(entry);
}

function mergeFields(contributions: EntryLocation[]): JsonObject {
  let merged: JsonObject = {};
  for (const { entry } of contributions) {
    const lower = { ...merged };
    for (const target of ["command", "url"] as const) {
      const hadTarget = "command" in lower || "url" in lower;
      if (!hadTarget || !(target in entry.fields) || stableJson(entry.fields[target]) === stableJson(lower[target]))
        continue;
      const changesKind = !(target in lower);
      if (target === "command" && !changesKind && entry.keepsEnvironment) continue;
      for (const key of [...BOUND_TO_TARGET, ...(changesKind ? ONLY_FOR[target] : [])]) delete lower[key];
    }
    merged = deepMerge(lower, entry.fields);
  }
  return merged;
}

/** Objects merge; arrays and scalars are replaced. */
export function deepMerge(lower: JsonObject, upper: JsonObject): JsonObject {
  const merged = new Map(Object.entries(lower));
  for (const [key, value] of Object.entries(upper)) {
    const below = merged.get(key);
    if (value !== undefined) merged.set(key, isObject(below) && isObject(value) ? deepMerge(below, value) : value);
  }
  return Object.fromEntries(merged);
}
