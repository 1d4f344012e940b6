import { HostError } from "../base/errors.js";
import { type Places, shortPath } from "../base/places.js";
import { assertUsable, loadConfig } from "../config/load.js";

const DEFAULT_REGISTRY = "https://registry.modelcontextprotocol.io";

/** The registry that the user or an administrator chose. Neither a project nor `--config` has a say. */
export async function registryAddress(places: Places): Promise<string> {
  const config = await loadConfig(places);
  const own = config.layers.filter(({ scope }) => scope !== "project");
  // A file that cannot be read may name one, and the default must not then get the query.
  assertUsable({ ...config, problems: own.flatMap(({ problems }) => problems) }, places);
  const naming = own.findLast(({ settings }) => settings.registry !== undefined);
  if (!naming) return DEFAULT_REGISTRY;
  const { registry = "" } = naming.settings;
  const url = URL.canParse(registry) ? new URL(registry) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url.href;
  const where = shortPath(naming.file, places);
  throw new HostError("config", `"registry" in ${where} must be an https:// or http:// URL, with no user name.`);
}
