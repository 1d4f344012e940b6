import { existsSync } from "node:fs";
import { basename } from "node:path";
import { HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { openDocument } from "./document.js";
import type { Excerpts } from "./excerpt.js";
import { hostNamed, type OtherHost } from "./hosts.js";
import type { Layer } from "./model.js";
import { Readings } from "./readings.js";
import { fileSource } from "./sources.js";
import { parseWithVariables } from "./substitution.js";

/** The layers of another host's files, lowest priority first. */
export async function readHost(
  host: OtherHost,
  places: Places,
  excerpts?: Excerpts,
  readings?: Readings,
): Promise<Layer[]> {
  const files = host
    .files(places, readings)
    .filter(({ path, isFolder }) => !isFolder && (readings?.has(path) || existsSync(path)));
  if (files.length === 0) return [];
  const [dialect, { readHostFiles }] = await Promise.all([host.dialect(), import("./dialects/read.js")]);
  return readHostFiles(host.id, dialect, files, places, excerpts, readings);
}

/** A file in any format: that of the one host in `from`, or else the one that its path or content suggests. */
export async function readNamedFile(
  path: string,
  from: OtherHost[],
  places: Places,
  readings = new Readings(),
): Promise<Layer[]> {
  if (from.length > 1) {
    throw new HostError("usage", "With --config, --from names the one host whose format the file has.");
  }
  if (!from[0] && /^(opencode|mcpmoor)\.jsonc?$/i.test(basename(path)))
    return fileSource(path, "project", places.env, true).read(readings);
  const { hostByContent, hostByPath, workspaceOf } = await import("./dialects/detect.js");
  let id = from[0]?.id ?? hostByPath(path);
  if (id === undefined) {
    // Which variables are filled in depends on the format, so this reading is not kept.
    const document = readings.has(path)
      ? readings.of(path, () => openDocument(path))
      : openDocument(path, (text) => parseWithVariables(text, {}));
    id = document && "value" in document ? hostByContent(document.value) : undefined;
  }
  if (id === undefined) return fileSource(path, "project", places.env, true).read(readings);
  const [dialect, { readHostFiles }] = await Promise.all([hostNamed(id).dialect(), import("./dialects/read.js")]);
  const file = { path, scope: "project", folder: workspaceOf(path, places), holdsRules: true } as const;
  return readHostFiles(id, dialect, [file], places, undefined, readings);
}
