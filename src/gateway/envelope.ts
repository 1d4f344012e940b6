// What protocol 2026-07-28 puts around each request and each result.
import { asNumber, isObject, type JsonObject } from "../base/json.js";
import { RpcError } from "../connect/failures.js";
import { asLogLevel } from "../protocol/log-levels.js";
import { withMeta } from "../protocol/results.js";
import { META, MODERN_PROTOCOL, RPC_CODES } from "../protocol/revisions.js";

const CACHEABLE = /^(server\/discover|resources\/read|skills\/get|resources\/directory\/read|.*\/list)$/;

export function hasEnvelope(params: JsonObject | undefined): boolean {
  return isObject(params?._meta) && META.protocolVersion in params._meta;
}

/** Why a request's `_meta` is not an envelope, whichever revision it names. */
export function envelopeFault(meta: JsonObject): RpcError | undefined {
  const { [META.clientInfo]: info, [META.logLevel]: level } = meta;
  const lacking =
    (typeof meta[META.protocolVersion] !== "string" && `"${META.protocolVersion}" as a string`) ||
    (!isObject(meta[META.clientCapabilities]) && `"${META.clientCapabilities}" as an object`) ||
    (info != null && !isObject(info) && `"${META.clientInfo}", if it has one, as an object`) ||
    (level != null && !asLogLevel(level) && `a known level in "${META.logLevel}"`);
  return lacking ? invalidParams(`A request's _meta needs ${lacking}.`) : undefined;
}

export function unsupportedRevision(requested: unknown): RpcError {
  const data = { supported: [MODERN_PROTOCOL], requested };
  return new RpcError({ code: RPC_CODES.unsupportedVersion, message: "Unsupported protocol version.", data });
}

export function invalidParams(message: string): RpcError {
  return new RpcError({ code: RPC_CODES.invalidParams, message });
}

export function methodNotFound(): RpcError {
  return new RpcError({ code: RPC_CODES.methodNotFound, message: "Method not found" });
}

export function modernResult(method: string, result: JsonObject, serverInfo: JsonObject): JsonObject {
  const sent = withMeta({ resultType: "complete", ...result }, META.serverInfo, serverInfo);
  if (sent.resultType !== "complete" || !CACHEABLE.test(method)) return sent;
  const ttlMs = Math.floor(asNumber(result.ttlMs) ?? 0);
  // It passed this user's rules, so no shared cache may hand it to another.
  return { ...sent, ttlMs: Number.isSafeInteger(ttlMs) && ttlMs > 0 ? ttlMs : 0, cacheScope: "private" };
}
