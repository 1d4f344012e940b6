import { isObject, type JsonObject } from "../base/json.js";
import { packageVersion } from "../base/version.js";
import { META, MODERN_PROTOCOL, NEWEST_LEGACY_PROTOCOL, TASKS_EXTENSION } from "../protocol/revisions.js";
import { ANY_CLIENT } from "./any-client.js";
import type { Launch } from "./launch.js";
import { canElicit } from "./questions.js";
import type { Relay } from "./relay.js";

const OWN: JsonObject = { elicitation: ANY_CLIENT.elicitation };

export function clientInfo() {
  return { name: "mcpmoor", version: packageVersion() };
}

/**
 * What a server is told that its client can do: what the gateway's client can, or else what we can. It has only what
 * the revision defines, since some servers refuse a member that they do not know.
 */
export function clientCapabilities(launch: Launch, revision: string, relay?: Relay): JsonObject {
  const { elicitation, sampling, roots, experimental, extensions } = relay?.capabilities ?? launch.client ?? OWN;
  const isModern = revision >= MODERN_PROTOCOL;
  const offered: JsonObject = leastCapabilities(launch);
  if (launch.relaysRoots && launch.soleClient && roots) offered.roots = roots;
  if (revision >= NEWEST_LEGACY_PROTOCOL) offered.elicitation = elicitation;
  else if (revision >= "2025-06-18" && canElicit({ elicitation })) offered.elicitation = {};
  offered.sampling = sampling;
  offered.experimental = experimental;
  const { [TASKS_EXTENSION]: tasks = relay?.refusesTasks ? undefined : {}, ...others } = isObject(extensions)
    ? extensions
    : {};
  if (isModern && tasks) others[TASKS_EXTENSION] = tasks;
  if (Object.keys(others).length > 0) offered.extensions = others;
  return offered;
}

/** What every revision has. */
export function leastCapabilities({ roots }: Launch): JsonObject {
  return roots ? { roots: {} } : {};
}

/** What each 2026-07-28 request says about its sender, in `_meta`. */
export function envelope(capabilities: JsonObject): JsonObject {
  return {
    [META.protocolVersion]: MODERN_PROTOCOL,
    [META.clientInfo]: clientInfo(),
    [META.clientCapabilities]: capabilities,
  };
}
