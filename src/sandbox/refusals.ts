// The hosts that a confined server was refused. A file holds them, since the daemon may be the one that refused.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "../base/files.js";
import { isObject } from "../base/json.js";
import { StateFile } from "../base/state-file.js";
import { type Endpoint, endpointOf } from "./hosts.js";

export interface RefusedHost extends Endpoint {
  /** Of the last try, in milliseconds since 1970. */
  time: number;
  /** The address that an allowed name stood for, where that was the reason. */
  address?: string;
}

const FORMAT = 1;
const MOST_KEPT = 50;

export function refusalsIn(stateFolder: string): RefusedHost[] {
  const isSound = (one: unknown): one is RefusedHost =>
    isObject(one) && typeof one.time === "number" && endpointOf(String(one.host), Number(one.port)) !== undefined;
  const file = new StateFile(pathIn(stateFolder), {
    version: FORMAT,
    parse: ({ refused }) => (Array.isArray(refused) ? { refused: refused.filter(isSound) } : undefined),
  });
  return file.recall()?.refused ?? [];
}

/** It is on disk before the server learns of it, so that the call that fails can name the host. */
export function noteRefusal(stateFolder: string, refusal: RefusedHost): void {
  const others = refusalsIn(stateFolder).filter(({ host, port }) => host !== refusal.host || port !== refusal.port);
  const text = JSON.stringify({ version: FORMAT, refused: [...others, refusal].slice(-MOST_KEPT) });
  const temporary = `${pathIn(stateFolder)}.${process.pid}`;
  try {
    mkdirSync(stateFolder, { recursive: true, mode: PRIVATE_FOLDER });
    writeFileSync(temporary, text, { mode: PRIVATE_FILE });
    renameSync(temporary, pathIn(stateFolder));
  } catch {
    // The refusal holds all the same, and the server is told why.
  }
}

function pathIn(stateFolder: string): string {
  return join(stateFolder, "refused.json");
}
