// Every transport, towards servers and towards clients, reads and writes its messages here.
import { parseExact, stringifyExact } from "../base/exact-json.js";
import { asNumber, type ExactNumber, isDeeperThan, isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { dropNulls } from "./nulls.js";
import { RPC_CODES } from "./revisions.js";

export type RpcId = string | number | ExactNumber;

/** With an id it is a request, and without one a notification. */
export interface RpcCall {
  jsonrpc: "2.0";
  id?: RpcId;
  method: string;
  params?: JsonObject;
}

export interface RpcErrorObject {
  code: number;
  message: string;
  data?: unknown;
}

/** It has no id when its sender could not tell which request it was refusing. */
export type RpcResponse = { jsonrpc: "2.0"; id?: RpcId } & ({ result: unknown } | { error: RpcErrorObject });

export type RpcMessage = RpcCall | RpcResponse;

/** The message, or the messages of a batch. Undefined when the text is not JSON-RPC. */
export function decode(text: string): RpcMessage[] | undefined {
  return messagesIn(parseExact(text));
}

export function messagesIn(parsed: unknown): RpcMessage[] | undefined {
  const messages = (Array.isArray(parsed) ? parsed : [parsed]).map(messageOf);
  return messages.length > 0 && messages.every((message) => message !== undefined) ? messages : undefined;
}

export function encode(message: object): string {
  return stringifyExact(message);
}

/** Equal for ids that name one request. Some servers answer 1 with "1" or 1.0. */
export function idKey(id: unknown): string {
  return String(asNumber(id) ?? (typeof id === "string" ? id : ""));
}

/** Past this, code that walks a value would overflow the stack. */
export function isTooDeep(value: unknown): boolean {
  return isDeeperThan(value, LIMITS.messageDepth);
}

export function errorObjectOf(error: unknown): RpcErrorObject {
  const { code, message, data } = isObject(error) ? error : { code: undefined, message: error, data: undefined };
  const number = asNumber(code) ?? (typeof code === "string" && /^-?\d+$/.test(code) ? Number(code) : undefined);
  const isUsable = !isTooDeep(error);
  return {
    code: number !== undefined && Number.isSafeInteger(number) ? number : RPC_CODES.internalError,
    message: typeof message === "string" ? message : isUsable ? stringifyExact(error) : "(no message)",
    ...(data != null && isUsable && { data }),
  };
}

function messageOf(value: unknown): RpcMessage | undefined {
  if (!isObject(value) || value.jsonrpc !== "2.0") return undefined;
  const { method, params, result, error } = value;
  const hasId = typeof value.id === "string" || asNumber(value.id) !== undefined;
  const envelope = { jsonrpc: "2.0", ...(hasId && { id: value.id as RpcId }) } as const;
  // JSON-RPC 1.0 wrote both `result` and `error`, and servers in typed languages write every member that they know.
  if (error) return { ...envelope, error: errorObjectOf(error) };
  if (typeof method === "string" && result == null)
    return { ...envelope, method, ...(isObject(params) && { params: dropNulls(params) }) };
  return "result" in value ? { ...envelope, result: dropNulls(result ?? {}) } : undefined;
}
