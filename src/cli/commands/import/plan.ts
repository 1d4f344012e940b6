import { existsSync } from "node:fs";
import { HostError } from "../../../base/errors.js";
import { type Places, shortPath } from "../../../base/places.js";
import { didYouMean } from "../../../base/suggest.js";
import type { OtherHost } from "../../../config/hosts.js";
import { describeProblem } from "../../../config/load.js";
import { emptyLayer, type Layer } from "../../../config/model.js";
import { readHost } from "../../../config/other-hosts.js";
import { type Copy, type CopyOptions, planCopies } from "../../../edit/copies.js";

export interface HostReading {
  host: OtherHost;
  layers: Layer[];
  /** Why none of its servers can be copied. */
  fault: string | undefined;
}

export interface HostCopy extends Copy {
  host: OtherHost;
}

export async function readWhole(host: OtherHost, places: Places): Promise<HostReading> {
  // A copy of a plugin's server would name a folder that its next update removes.
  const layers = (await readHost(host, places)).filter(({ hostPlugin }) => hostPlugin === undefined);
  const broken = layers.flatMap((layer) => layer.problems).find(({ severity }) => severity !== "note");
  return { host, layers, fault: broken && describeProblem(broken, places) };
}

/** Each host's copies are planned as if the earlier hosts' were made, so the first to have a name keeps it. */
export function planImport(readings: HostReading[], loaded: Layer[], places: Places, options: CopyOptions): HostCopy[] {
  const copies: HostCopy[] = [];
  for (const { host, layers } of readings.filter(({ fault }) => !fault)) {
    const earlier = copies.filter(({ obstacle }) => !obstacle);
    const made = earlier.map(({ entry: { name }, target, scope, fields }) => ({
      ...emptyLayer(target.file, scope),
      entries: [{ name, fields, lineOf: () => 1, replaces: true }],
    }));
    for (const copy of planCopies(layers, [...loaded, ...made], places, options)) {
      const first = earlier.find(
        ({ entry, scope, target }) =>
          entry.name === copy.entry.name && (scope === copy.scope || target.file === copy.target.file),
      );
      if (first && copy.isPresent) continue;
      const clash =
        first &&
        `${first.host.title} has a different server of that name. Rename one, or import ${host.id} with --force.`;
      copies.push({ ...copy, host, obstacle: clash ?? copy.obstacle });
    }
  }
  return copies;
}

/** Throws if there is nothing to copy, or a name is unknown. `host` is undefined for `all`. */
export function assertFound(copies: Copy[], names: string[], host: OtherHost | undefined, places: Places): void {
  if (copies.length === 0) {
    if (!host) throw new HostError("config", "No other host has servers to copy.");
    const files = host.files(places).filter(({ holdsServers }) => holdsServers !== false);
    const looked = files.map(({ path }) => shortPath(path, places) + (existsSync(path) ? "" : " (absent)"));
    throw new HostError("config", `${host.title} has no servers to copy.`, { hint: `Looked in: ${looked.join(", ")}` });
  }
  const known = [...new Set(copies.map(({ entry }) => entry.name))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new HostError("unknown_name", `${host ? `${host.title} has no` : "No other host has a"} server "${unknown}".`, {
    hint: didYouMean(unknown, known) ?? `${host ? "Its" : "Their"} servers are: ${known.join(", ")}.`,
  });
}
