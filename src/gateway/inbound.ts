import { isSpecType, type JSONRPCMessage } from "@modelcontextprotocol/server";
import { parseExact } from "../base/exact-json.js";
import { asNumber, ExactNumber, isObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { figure } from "../base/words.js";
import { isTooDeep, messagesIn, type RpcResponse } from "../protocol/codec.js";
import { RPC_CODES } from "../protocol/revisions.js";

export type Inbound =
  { messages: JSONRPCMessage[]; isBatch: boolean } | { refusal: Omit<RpcResponse, "id"> & { id: unknown } };

/** What a client sent, or the answer that says why it cannot be used. */
export function readInbound(text: string): Inbound {
  const parsed = parseExact(text);
  const refuse = (code: number, message: string) => {
    const id = isObject(parsed) && "method" in parsed ? parsed.id : undefined;
    const isId = typeof id === "string" || asNumber(id) !== undefined;
    return { refusal: { jsonrpc: "2.0", id: isId ? id : null, error: { code, message } } } as const;
  };
  if (parsed === undefined) return refuse(RPC_CODES.parseError, "The message is not JSON.");
  if (isTooDeep(parsed)) {
    const limit = figure(LIMITS.messageDepth);
    return refuse(RPC_CODES.invalidRequest, `The message is nested deeper than the limit of ${limit} levels.`);
  }
  const messages = messagesIn(parsed)?.map((message) =>
    message.id instanceof ExactNumber ? { ...message, id: asNumber(message.id) } : message,
  );
  // The SDK would drop such a message without a word.
  if (!messages?.every(isSpecType.JSONRPCMessage))
    return refuse(RPC_CODES.invalidRequest, "The message is not JSON-RPC, or its id or _meta is not what MCP allows.");
  return { messages: messages as JSONRPCMessage[], isBatch: Array.isArray(parsed) };
}
