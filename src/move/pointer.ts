// The entries with which a host starts `mcp serve`.
import { isObject, type JsonObject, mapStrings, stableJson } from "../base/json.js";
import { asText } from "../base/words.js";
import { OPENCODE } from "../config/hosts.js";
import { PASS_EVERY_VARIABLE } from "../config/moved.js";
import { referencesIn, variableName } from "../config/placeholders.js";
import { settingsOf } from "./formats.js";
import type { HostFiles } from "./host-files.js";

/** Where the user's config and logins are. A host that is started from a desktop would not have these. */
const PLACE_VARIABLES = ["XDG_CONFIG_HOME", "XDG_DATA_HOME"];
/** An editor need not start the user's servers in the folder that is open, so it has to name that. */
const WORKSPACE_VARIABLE = "MCPMOOR_WORKSPACE";
export const WORKSPACE = `{env:${WORKSPACE_VARIABLE}:-{project:path}}`;
/** Every host passes these on. */
const ALWAYS_PASSED = ["HOME", "USERPROFILE", "PATH"];

/**
 * An entry that runs `command`, with the settings of the one that it replaces. `served` are the entries behind it.
 * With `isUpdate`, what it replaces already runs `mcp serve`, and keeps its variables and folder.
 */
export function pointerEntry(
  host: HostFiles,
  command: string[],
  served: JsonObject[],
  written: JsonObject = {},
  isUpdate = false,
): JsonObject {
  const kept = isUpdate ? written : settingsOf(written);
  if (host.id === OPENCODE) return { ...kept, type: "local", command };
  const { env, names } = forwarding(host, served, written);
  const own = { ...(isObject(kept.env) && kept.env), ...env };
  const all = [...new Set([...(Array.isArray(kept.env_vars) ? kept.env_vars : []), ...names])];
  return {
    ...kept,
    ...host.format.local,
    command: command[0],
    args: command.slice(1),
    ...(Object.keys(own).length > 0 && { env: own }),
    ...(all.length > 0 && { env_vars: all }),
    // Copilot CLI refuses an entry without it.
    ...(host.id === "copilot" && { tools: kept.tools ?? ["*"] }),
  };
}

/** The variables that the user has given a pointer, and that so reach its server. */
export function addedVariables(host: HostFiles, served: JsonObject, pointer: JsonObject) {
  const ours = [...placeVariables(host), ...variablesOf([served])];
  const env = pointer.env ?? pointer.environment;
  return {
    env: Object.fromEntries(Object.entries(isObject(env) ? env : {}).filter(([name]) => !ours.includes(name))),
    names: (Array.isArray(pointer.env_vars) ? pointer.env_vars : []).filter((name) => !ours.includes(name)),
  };
}

/** The copy of an entry that is not a project's, with the host's own word for which folder is open. */
export function withWorkspace(host: HostFiles, fields: JsonObject): JsonObject {
  if (!host.format.workspace) return fields;
  return mapStrings(fields, (text) => text.replaceAll("{project:path}", WORKSPACE)) as JsonObject;
}

/** What the gateway needs of the variables that its host would withhold, or that only the host can fill in. */
function forwarding(host: HostFiles, served: JsonObject[], written: JsonObject) {
  const { format, places, scope } = host;
  const read = variablesOf(served).filter((name) => !ALWAYS_PASSED.includes(name));
  const located = placeVariables(host).filter((name) => places.env[name]);
  // A project's file is shared, and gets no path of this machine.
  const env: JsonObject = Object.fromEntries(scope === "user" ? located.map((name) => [name, places.env[name]]) : []);
  const inputs = [...stableJson(written).matchAll(/\$\{input:([^{}]+)\}/g)];
  for (const name of read) {
    const input = inputs.find(([, id = ""]) => [id, `input ${id}`].map(variableName).includes(name));
    const own = name === WORKSPACE_VARIABLE ? format.workspace : input?.[0];
    const value = own ?? (PASS_EVERY_VARIABLE.includes(host.id) ? undefined : format.variable?.(name, undefined));
    if (value !== undefined) env[name] = value;
  }
  return { env, names: host.id === "codex" ? [...read, ...(scope === "user" ? [] : placeVariables(host))] : [] };
}

function placeVariables({ format }: HostFiles): string[] {
  return [...PLACE_VARIABLES, ...(format.locatedBy ?? [])];
}

function variablesOf(entries: JsonObject[]): string[] {
  const read = entries.flatMap((fields) => [
    ...referencesIn(stableJson(fields)).flatMap((reference) => (reference.startsWith("$") ? reference.slice(1) : [])),
    ...(Array.isArray(fields.inheritEnv) ? fields.inheritEnv.map(asText) : []),
  ]);
  return [...new Set(read)].filter((name) => /^\w+$/.test(name)).sort();
}
