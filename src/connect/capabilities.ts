import type { JsonObject } from "../base/json.js";
import { packageVersion } from "../base/version.js";
import { META, MODERN_PROTOCOL, NEWEST_LEGACY_PROTOCOL, TASKS_EXTENSION } from "../protocol/revisions.js";
import type { Launch } from "./launch.js";
import type { Relay } from "./questions.js";

export function clientInfo() {
  return { name: "mcpmoor", version: packageVersion() };
}

/**
 * Only what the revision defines, since some servers refuse a member that they do not know. It is the same for every
 * front, since a server may shape its tool list by it.
 */
export function clientCapabilities(launch: Launch, revision: string, relay?: Relay): JsonObject {
  const elicitation = revision >= NEWEST_LEGACY_PROTOCOL ? { form: {}, url: {} } : {};
  const relayed = relay && { elicitation: relay.capabilities.elicitation, sampling: relay.capabilities.sampling };
  return {
    ...leastCapabilities(launch),
    ...(relayed ?? (revision >= "2025-06-18" && { elicitation })),
    ...(revision >= MODERN_PROTOCOL && { extensions: { [TASKS_EXTENSION]: {} } }),
  };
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
