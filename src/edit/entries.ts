import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { isEntry } from "../config/dialects/opencode.js";
import { valueAt } from "../config/document.js";
import type { Edit } from "./file.js";

/** An entry with only these defines no server. */
const SWITCHES = ["enabled", "disabled", "allowEnv"];

/** Where a file of our format holds a server, the place that counts first. */
export function entryPaths(file: JsonObject, name: string): string[][] {
  const flat = valueAt(file, ["mcp", name]);
  const isSetting = ["servers", "timeout"].includes(name) && !(isObject(flat) && isEntry(flat));
  return [
    ...(isSetting ? [] : [["mcp", name]]),
    ...(hasNestedShape(file) ? [["mcp", "servers", name]] : []),
    ["mcpServers", name],
  ].filter((path) => valueAt(file, path) !== undefined);
}

/** Where a server goes, in the shape that the file already has. */
export function placeFor(file: JsonObject, name: string): string[] {
  const isNested = hasNestedShape(file) || valueAt(file, ["mcp", name]) !== undefined;
  return entryPaths(file, name)[0] ?? (isNested ? ["mcp", "servers", name] : ["mcp", name]);
}

/** An entry that is there is replaced only with `force`. */
export function putEntry(file: JsonObject, name: string, fields: JsonObject, force: boolean): Edit[] {
  const [existing, ...shadowed] = entryPaths(file, name);
  const written = existing && valueAt(file, existing);
  const isMereSwitch = isObject(written) && Object.keys(written).every((key) => SWITCHES.includes(key));
  if (existing && !isMereSwitch && !force) throw alreadyExists(name);
  const path = placeFor(file, name);
  const { enabled, ...rest } = fields;
  const value = path.length === 3 && enabled !== undefined ? { ...rest, disabled: !enabled } : fields;
  return [{ path, value }, ...shadowed.map((other) => ({ path: other }))];
}

export function switchEntry(file: JsonObject, name: string, enabled: boolean): Edit[] {
  const [path] = entryPaths(file, name);
  if (!path) return putEntry(file, name, { enabled }, false);
  const written = ["enabled", "disabled"].filter((key) => valueAt(file, [...path, key]) !== undefined);
  const keys = written.length > 0 ? written : [path.length === 3 ? "disabled" : "enabled"];
  return keys.map((key) => ({ path: [...path, key], value: key === "enabled" ? enabled : !enabled }));
}

export function alreadyExists(name: string, place?: string): HostError {
  return new HostError("usage", `There is already a server "${name}"${place ? ` at ${place}` : ""}.`, {
    hint: "Choose another name, or add --force to replace it.",
  });
}

function hasNestedShape(file: JsonObject): boolean {
  const servers = valueAt(file, ["mcp", "servers"]);
  return isObject(servers) && !isEntry(servers);
}
