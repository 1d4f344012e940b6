// What `install` changed, so that `uninstall` can give back the very text. Without it, entries are converted.
import { join } from "node:path";
import { isObject, type JsonObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";
import type { FileHistory } from "./layout.js";

export interface RecordedEntry {
  file: string;
  path: string[];
  /** What the host had there. Absent for an entry that `install` added. */
  written?: JsonObject;
  /** Our copy as it was made. */
  copy?: JsonObject;
  /** It is served through search, and has no entry in the host. */
  isRemoved?: boolean;
}

export interface Install {
  entries: RecordedEntry[];
  /** By path. */
  files: Record<string, FileHistory>;
}

export interface Installs {
  /** By `installKey`. */
  hosts: Record<string, Install>;
  /** By `copyKey`: the entries that were the user's own before a move marked them. */
  adopted: Record<string, true>;
}

export function installKey({ id, scope, places }: { id: string; scope: string; places: Places }): string {
  return scope === "project" ? `${id} ${places.project}` : id;
}

export function copyKey(file: string, name: string): string {
  return JSON.stringify([file, name]);
}

export function readInstalls(places: Places): Installs {
  return fileOf(places).read() ?? { hosts: {}, adopted: {} };
}

export async function updateInstalls(places: Places, change: (installs: Installs) => void): Promise<void> {
  await fileOf(places).update((installs = { hosts: {}, adopted: {} }) => {
    change(installs);
    return installs;
  });
}

function fileOf({ data }: Places): StateFile<Installs> {
  const isInstall = (one: unknown) => isObject(one) && Array.isArray(one.entries) && isObject(one.files);
  return new StateFile(join(data, "installs.json"), {
    version: 1,
    parse: ({ hosts, adopted }) =>
      isObject(hosts) && Object.values(hosts).every(isInstall) && isObject(adopted)
        ? ({ hosts, adopted } as Installs)
        : undefined,
  });
}
