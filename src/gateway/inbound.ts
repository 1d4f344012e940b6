import { parseExact } from "../base/exact-json.js";
import { asNumber, isObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { figure } from "../base/words.js";
import { isTooDeep, messagesIn, type RpcMessage, type RpcResponse } from "../protocol/codec.js";
import { RPC_CODES } from "../protocol/revisions.js";

export type Inbound =
  { messages: RpcMessage[]; isBatch: boolean } | { refusal: Omit<RpcResponse, "id"> & { id: unknown } };

/** What a client sent, or the answer that says why it cannot be used. */
export function readInbound(text: string): Inbound {
  const parsed = parseExact(text);
  if (parsed === undefined) return refusal(parsed, RPC_CODES.parseError, "The message is not JSON.");
  // Each level takes two characters.
  if (text.length > 2 * LIMITS.messageDepth && isTooDeep(parsed)) {
    const message = `The message is nested deeper than the limit of ${figure(LIMITS.messageDepth)} levels.`;
    return refusal(parsed, RPC_CODES.invalidRequest, message);
  }
  const messages = messagesIn(parsed);
  if (messages?.every(hasUsableMeta)) return { messages, isBatch: Array.isArray(parsed) };
  return refusal(parsed, RPC_CODES.invalidRequest, "The message is not JSON-RPC, or its _meta is not an object.");
}

/** Equal for ids that name one request. Unlike a server's, a client's 1 and "1" are two. */
export function requestKey(id: unknown): string | number {
  return typeof id === "number" ? id : typeof id === "string" ? `"${id}` : asNumber(id) === undefined ? "" : `${id}`;
}

function hasUsableMeta(message: RpcMessage): boolean {
  return !("method" in message) || message.params?._meta === undefined || isObject(message.params._meta);
}

function refusal(parsed: unknown, code: number, message: string): Inbound {
  const id = isObject(parsed) && "method" in parsed ? parsed.id : undefined;
  const isId = typeof id === "string" || asNumber(id) !== undefined;
  return {
    refusal: { jsonrpc: "2.0", id: isId ? id : null, error: { code, message } } as RpcResponse & { id: unknown },
  };
}
