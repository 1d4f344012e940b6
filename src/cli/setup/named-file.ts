import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { HostError } from "../../base/errors.js";
import { loadConfig } from "../../config/load.js";
import { type Config, emptyLayer, type Layer } from "../../config/model.js";
import type { EditTarget } from "../../edit/file.js";
import type { Context } from "../context.js";

/** The config that an edit starts from. The file of `--config` need not exist yet. */
export async function configToEdit({
  places,
  flags,
  configOptions,
}: Context): Promise<Pick<Config, "layers" | "servers">> {
  const named = flags.config && resolve(places.cwd, flags.config);
  if (named && !existsSync(named)) return { layers: [emptyLayer(named, "project")], servers: [] };
  return loadConfig(places, { ...configOptions, from: named ? undefined : flags.from });
}

/** With `--config`, new entries go to that file. */
export function namedTarget(
  { places, flags }: Context,
  layers: Layer[],
  scope: string | undefined,
): EditTarget | undefined {
  if (flags.config === undefined) return undefined;
  if (scope !== undefined) throw new HostError("usage", "--config names the file to edit, so --scope cannot.");
  const file = resolve(places.cwd, flags.config);
  if (file.endsWith(".toml") || layers.some((layer) => layer.file === file && layer.host)) {
    throw new HostError("usage", `${file} is in another host's format, which is read but not written.`, {
      hint: "Leave out --config.",
    });
  }
  return { file };
}
