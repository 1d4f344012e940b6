import { HostError } from "../../base/errors.js";
import { didYouMean } from "../../base/suggest.js";
import { assertUsable, describeProblem } from "../../config/load.js";
import { type Config, type EntryLocation, entriesOf } from "../../config/model.js";
import type { Context } from "../context.js";

/** Each file's say about a server, lowest priority first. */
export function entryLocations(name: string, config: Config, { places }: Context): EntryLocation[] {
  const all = entriesOf(config.layers);
  // A file that cannot be read may be the one that counts.
  assertUsable(config, places);
  const mentions = all.filter(({ entry }) => entry.name === name);
  if (mentions.length > 0) return mentions;
  const pointers = config.layers.flatMap((layer) =>
    (layer.pointers ?? []).flatMap((entry) => (entry.name === name ? { layer, entry } : [])),
  );
  if (pointers.length > 0) return pointers;
  const skipped = config.problems.find(({ severity }) => severity === "skipped");
  const hint =
    didYouMean(
      name,
      all.map(({ entry }) => entry.name),
    ) ??
    (skipped && describeProblem(skipped, places));
  throw new HostError("unknown_name", `There is no server "${name}".`, {
    hint: hint ?? "To see the servers, run: mcp config",
  });
}
