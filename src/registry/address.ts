import { isAbsolute } from "node:path";
import type { Places } from "../base/places.js";
import { openDocument } from "../config/document.js";
import { assertUsable, loadConfig } from "../config/load.js";

const DEFAULT_REGISTRY = "https://registry.modelcontextprotocol.io";

/** The registry that the user or an administrator chose. Neither a project nor `--config` has a say. */
export async function registryAddress(places: Places): Promise<string> {
  const config = await loadConfig(places);
  const own = config.layers.filter(({ scope }) => scope !== "project");
  assertUsable({ ...config, problems: own.flatMap(({ problems }) => problems) }, places);
  const named = own
    .filter(({ host, file }) => !host && isAbsolute(file) && !file.endsWith(".md"))
    .map(({ file }) => openDocument(file))
    .map((document) => (document && "value" in document ? document.value.registry : undefined));
  return named.findLast((url) => typeof url === "string") ?? DEFAULT_REGISTRY;
}
