import { fingerprint } from "../base/json.js";
import type { Env } from "../base/places.js";
import type { ServerEntry } from "../config/model.js";

/** The entries through which this process was started. It sees through any script that wraps `mcp serve`. */
const VARIABLE = "MCPMOOR_STARTED_BY";

/** The variable for a server of this entry, which a process with `env` starts. */
export function lineageVariable(env: Env, { name, fields }: ServerEntry): Record<string, string> {
  return { [VARIABLE]: [...(env[VARIABLE]?.split(",") ?? []), fingerprint([name, fields.command])].join(",") };
}
