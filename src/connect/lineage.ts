import { fingerprint } from "../base/json.js";
import type { Env } from "../base/places.js";
import type { ServerEntry } from "../config/model.js";

/** The entries through which this process was started. It sees through any script that wraps `mcp serve`. */
const VARIABLE = "MCPMOOR_STARTED_BY";

const markOf = ({ name, fields }: ServerEntry) => fingerprint([name, fields.command]);
const lineageIn = (env: Env) => env[VARIABLE]?.split(",") ?? [];

/** The variable for a server of this entry, which a process with `env` starts. */
export function lineageVariable(env: Env, entry: ServerEntry): Record<string, string> {
  return { [VARIABLE]: [...lineageIn(env), markOf(entry)].join(",") };
}

export function isStartedByOwnEntry(env: Env, entries: ServerEntry[]): boolean {
  return lineageIn(env).length > 0 && entries.some((entry) => lineageIn(env).includes(markOf(entry)));
}
