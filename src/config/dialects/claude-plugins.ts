import { isAbsolute, join, resolve } from "node:path";
import { isObject, type JsonObject } from "../../base/json.js";
import { isInside } from "../../base/places.js";
import { valueAt } from "../document.js";
import type { JsonPath } from "../model.js";
import type { Readings } from "../readings.js";
import { type HostFile, peekAt, user } from "./host-file.js";

/** The list of installed plugins, and the files that hold the servers of those that are enabled here. */
export function pluginFiles(folder: string, settings: HostFile[], projects: string[], readings: Readings): HostFile[] {
  const list: HostFile = { ...user(folder, "installed_plugins.json"), holdsServers: false, kind: "plugins" };
  const installed = peekAt(list.path, readings)?.plugins;
  if (!isObject(installed)) return [list];
  const all = settings.flatMap((file) => (file.isFolder ? [] : { ...file, value: peekAt(file.path, readings) }));
  const own = all.filter(({ scope }) => scope !== "project");

  const files = Object.entries(installed).flatMap(([id, records]): HostFile[] => {
    const enabledBy = (among: typeof all) => {
      const last = among.findLast(({ value }) => valueAt(value, ["enabledPlugins", id]) !== undefined);
      return valueAt(last?.value, ["enabledPlugins", id]) ? last?.path : undefined;
    };
    const [enabler, record] = [enabledBy(all), recordFor([records].flat().filter(isObject), projects)];
    const root = record?.installPath;
    if (!enabler || typeof root !== "string" || !isAbsolute(root)) return [];

    const manifestPath = join(root, ".claude-plugin/plugin.json");
    const manifest = peekAt(manifestPath, readings);
    const chosen = own.map(({ value }) => valueAt(value, ["pluginConfigs", id, "options"])).filter(isObject);
    const plugin = {
      name: typeof manifest?.name === "string" ? manifest.name : id.replace(/@[^@]*$/, ""),
      variables: { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: join(folder, "data", id.replace(/[^\w-]/g, "-")) },
      options: Object.fromEntries([defaultOptions(manifest), ...chosen].flatMap(Object.entries)),
      switchedOnBy: enabledBy(own) ? undefined : enabler,
    };
    const file = (path: string, section?: JsonPath): HostFile => ({
      path,
      scope: "user",
      isReadOnly: true,
      isFound: true,
      plugin: { ...plugin, section },
    });
    const declaredIn = (path: string, at: JsonPath, declared: unknown): HostFile[] => {
      if (Array.isArray(declared)) return declared.flatMap((item, index) => declaredIn(path, [...at, index], item));
      if (isObject(declared)) return [file(path, at)];
      const named = typeof declared === "string" && declared.endsWith(".json") && resolve(root, declared);
      return named && isInside(root, named) && named !== join(root, ".mcp.json") ? [file(named)] : [];
    };
    // Without a manifest, its marketplace's entry declares the servers.
    const inRecord = ["entryDeclarations", "mcpServers"];
    const recordPath = ["plugins", id, ...(Array.isArray(records) ? [records.indexOf(record)] : [])];
    return [
      { ...file(manifestPath), holdsServers: false, kind: "plugins" },
      file(join(root, ".mcp.json")),
      ...(manifest
        ? declaredIn(manifestPath, ["mcpServers"], manifest.mcpServers)
        : declaredIn(list.path, [...recordPath, ...inRecord], valueAt(record, inRecord))),
    ];
  });
  return [list, ...files];
}

/** The installation for this project, or else the one for all. */
function recordFor(records: JsonObject[], projects: string[]): JsonObject | undefined {
  return (
    records.find(({ projectPath }) => projects.some((folder) => folder === projectPath)) ??
    records.find(({ projectPath }) => projectPath === undefined)
  );
}

function defaultOptions({ userConfig }: JsonObject = {}): JsonObject {
  const options = Object.entries(isObject(userConfig) ? userConfig : {});
  return Object.fromEntries(options.map(([key, option]) => [key, valueAt(option, ["default"])]));
}
