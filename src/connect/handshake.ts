// The opening request of each era.
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { shorten } from "../base/words.js";
import { isTooDeep } from "../protocol/codec.js";
import { metaOf } from "../protocol/results.js";
import { LEGACY_PROTOCOLS, META, MODERN_PROTOCOL, RPC_CODES } from "../protocol/revisions.js";
import { clientCapabilities, clientInfo, envelope } from "./capabilities.js";
import { RpcError, StatusError } from "./failures.js";
import type { Launch } from "./launch.js";
import type { RpcClient } from "./rpc-client.js";

/** What a server said of itself. */
export interface ServerDescription {
  protocol: string;
  capabilities: Record<string, JsonObject | undefined>;
  /** Its name, version and the like, as it gave them. */
  info: JsonObject | undefined;
  instructions: string | undefined;
}

/** `failed` is an answer that says nothing of the era, such as HTTP 503. */
export type Discovery =
  | { kind: "modern"; server: ServerDescription }
  | { kind: "failed"; error: unknown }
  | { kind: "legacy" | "silent" | "exited" };

/** Asks for `server/discover`. Only a recognisably modern answer counts; older servers react in every other way. */
export async function discover(rpc: RpcClient, launch: Launch, isRetry = false): Promise<Discovery> {
  try {
    const params = { _meta: envelope(clientCapabilities(launch, MODERN_PROTOCOL)) };
    const result = await rpc.request("server/discover", params, { isProbe: true });
    if (!isObject(result) || ![result.supportedVersions].flat().includes(MODERN_PROTOCOL)) return { kind: "legacy" };
    const info = metaOf(result)[META.serverInfo] || result.serverInfo;
    return { kind: "modern", server: describe(MODERN_PROTOCOL, result, info) };
  } catch (error) {
    if (rpc.channel.failure) return { kind: "exited" };
    // A version refusal asks for one retry with a version that both sides have, and we have only the one.
    if (rpcCodeOf(error) === RPC_CODES.unsupportedVersion && !isRetry) return discover(rpc, launch, true);
    if (error instanceof RpcError || (error instanceof StatusError && error.status < 500)) return { kind: "legacy" };
    if (!(error instanceof HostError) || error.code === "outcome_unknown") return { kind: "failed", error };
    if (error.code === "protocol" && error.details.httpStatus === undefined) return { kind: "legacy" };
    throw error;
  }
}

export async function initialize(
  rpc: RpcClient,
  launch: Launch,
  protocolVersion: string,
  capabilities: JsonObject,
): Promise<ServerDescription> {
  const answer = await rpc.request("initialize", { protocolVersion, capabilities, clientInfo: clientInfo() });
  const result = isObject(answer) ? answer : {};
  const { protocolVersion: agreed = isObject(result.capabilities) ? protocolVersion : undefined } = result;
  if (typeof agreed !== "string")
    throw new HostError("protocol", "Its answer to initialize names no protocol version.");
  const isPinned = launch.protocol === protocolVersion;
  if (isPinned ? agreed !== protocolVersion : !LEGACY_PROTOCOLS.includes(agreed)) {
    const hint = isPinned ? 'Remove "protocol" from its entry, so that the version is negotiated.' : undefined;
    const message = `The server speaks protocol ${shorten(agreed, 40)}, and was asked for ${protocolVersion}.`;
    throw new HostError("protocol", message, { hint });
  }
  rpc.channel.setProtocol?.(agreed);
  return describe(agreed, result, result.serverInfo);
}

function rpcCodeOf(error: unknown): number | undefined {
  return error instanceof RpcError ? error.code : error instanceof StatusError ? error.rpcError?.code : undefined;
}

function describe(protocol: string, { capabilities, instructions }: JsonObject, info: unknown): ServerDescription {
  const offered = Object.entries(isObject(capabilities) ? capabilities : {}).filter(([, value]) => value);
  return {
    protocol,
    capabilities: Object.fromEntries(offered.map(([name, value]) => [name, isObject(value) ? value : {}])),
    info: isObject(info) && !isTooDeep(info) ? info : undefined,
    instructions: typeof instructions === "string" ? instructions : undefined,
  };
}
