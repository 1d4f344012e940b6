import { basename } from "node:path";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { hostNamed } from "../config/hosts.js";
import type { Layer } from "../config/model.js";
import { readHost } from "../config/other-hosts.js";
import { configFolders, OPENCODE_FILES } from "../config/sources.js";
import { entryPaths, placeFor } from "./entries.js";
import type { Edit, EditTarget } from "./file.js";
import { openCodeTarget } from "./targets.js";

export const GATEWAY_NAME = "mcpmoor";
/** Where the user's config and logins are. A host that is started from a desktop would not have these. */
const PLACE_VARIABLES = ["XDG_CONFIG_HOME", "XDG_DATA_HOME"];

/** A host that can be pointed at `mcp serve`. */
export interface Installation {
  title: string;
  target: EditTarget;
  /** The host's own servers. */
  layers: Layer[];
  /** Where the gateway's entry is in the file, if it is there. */
  locate(file: JsonObject): string[] | undefined;
  register(file: JsonObject, command: string[], variables: string[]): Edit & { value: JsonObject };
}

export async function installationFor(
  name: string,
  scope: "user" | "project",
  ours: Layer[],
  places: Places,
): Promise<Installation> {
  const pinned = PLACE_VARIABLES.flatMap((key) => (places.env[key] ? [[key, places.env[key]]] : []));
  const placesEnv: JsonObject = scope === "user" ? Object.fromEntries(pinned) : {};
  const unlessEmpty = (map: JsonObject) => (Object.keys(map).length > 0 ? map : undefined);
  if (name.toLowerCase() === "opencode") {
    const isOpenCodes = ({ file }: Layer) =>
      OPENCODE_FILES.includes(basename(file)) || file.startsWith(configFolders(places).global);
    return {
      title: "OpenCode",
      target: openCodeTarget(scope, places),
      layers: ours.filter(isOpenCodes),
      locate: (file) => entryPaths(file, GATEWAY_NAME)[0],
      register: (file, command) => ({ path: placeFor(file, GATEWAY_NAME), value: { type: "local", command } }),
    };
  }

  const host = hostNamed(name, ["opencode"]);
  const files = host.files(places);
  const own = files.filter((file) => file.scope === scope && file.holdsServers !== false && !file.isReadOnly);
  const readOnly = files.filter((file) => file.isReadOnly).map((file) => file.path);
  const layers = (await readHost(host, places)).filter(({ file }) => !readOnly.includes(file));
  const inUse = scope === "user" ? own.findLast(({ path }) => layers.some(({ file }) => file === path)) : undefined;
  const file = (inUse ?? own[0])?.path;
  if (file === undefined)
    throw new HostError("usage", `${host.title} has no file for a project here.`, { hint: "Leave out --scope." });
  const dialect = await host.dialect();
  const path = [dialect.root, GATEWAY_NAME];
  return {
    title: host.title,
    target: { file, privacy: scope === "user" ? "whenNew" : undefined },
    layers,
    locate: ({ [dialect.root]: servers }) => (isObject(servers) && GATEWAY_NAME in servers ? path : undefined),
    register(_file, [command, ...args], variables) {
      const { env, ...more } = dialect.launcher?.(variables) ?? {};
      return {
        path,
        value: { ...more, command, args, env: unlessEmpty({ ...placesEnv, ...(isObject(env) ? env : {}) }) },
      };
    },
  };
}
