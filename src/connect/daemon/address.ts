import { existsSync, lstatSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isObject, parseJson } from "../../base/json.js";
import type { Places } from "../../base/places.js";
import type { DaemonRole } from "./messages.js";

export const ADDRESS_VERSION = 1;

/** Where a project's daemon listens. The socket is kept apart from this file because its path must be short. */
export interface Address {
  project: string;
  socket: string;
  pid: number;
}

export function addressFile({ data, project }: Places, role: DaemonRole = "commands"): string {
  // FNV-1a, since loading node:crypto would cost a fifth of a warm call. The file itself names the project.
  let hash = 0x811c9dc5;
  for (let at = 0; at < project.length; at++) hash = Math.imul(hash ^ project.charCodeAt(at), 0x01000193);
  return join(data, "daemons", `${(hash >>> 0).toString(16)}${role === "shared" ? ".shared" : ""}.json`);
}

/** Lists the process groups of the shared servers. */
export function groupsFile(socket: string): string {
  return join(dirname(socket), "groups");
}

/** Undefined unless the address is this project's and, as far as can be told without connecting, still ours. */
export function readAddress(places: Places, role?: DaemonRole): Address | undefined {
  try {
    const file = addressFile(places, role);
    const stored = existsSync(file) ? parseJson(readFileSync(file, "utf8")) : undefined;
    if (!isObject(stored) || stored.version !== ADDRESS_VERSION) return undefined;
    const { project, socket, pid } = stored;
    if (project !== places.project || typeof socket !== "string" || typeof pid !== "number") return undefined;
    return isOurs(socket, pid) ? { project, socket, pid } : undefined;
  } catch {
    return undefined;
  }
}

/** A request carries the shell's variables, so it must not reach someone who took over a dead daemon's path. */
function isOurs(socket: string, pid: number): boolean {
  if (process.platform === "win32") return process.kill(pid, 0);
  const folder = lstatSync(dirname(socket));
  return folder.isDirectory() && folder.uid === process.getuid?.() && (folder.mode & 0o077) === 0;
}
