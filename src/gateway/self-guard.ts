import { HostError } from "../base/errors.js";
import type { Env } from "../base/places.js";
import type { ServerEntry } from "../config/model.js";
import type { Launch } from "../connect/launch.js";
import { lineageVariable } from "../connect/lineage.js";

/** Marks each local server that a gateway starts, and refuses a remote one that is the gateway itself. */
export function selfGuard(env: Env, isOwnUrl?: (url: string) => boolean) {
  return (launch: Launch, entry: ServerEntry): Launch => {
    if (launch.type === "local") return { ...launch, env: { ...launch.env, ...lineageVariable(env, entry) } };
    if (isOwnUrl?.(launch.url)) throw new HostError("disabled", `"${entry.name}" is this gateway, so it is skipped.`);
    return launch;
  };
}
