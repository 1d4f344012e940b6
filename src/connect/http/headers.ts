// Protocol 2026-07-28 repeats parts of a request in headers, so that a proxy can route it without reading the body.

import { asNumber, isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import type { RpcCall } from "../../protocol/codec.js";
import { META } from "../../protocol/revisions.js";

const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["tasks/get", "taskId"],
  ["tasks/update", "taskId"],
  ["tasks/cancel", "taskId"],
]);

/** Undefined for a request of an earlier revision. */
export function standardHeaders({ method, params = {} }: RpcCall): Record<string, string> | undefined {
  const revision = isObject(params._meta) ? params._meta[META.protocolVersion] : undefined;
  if (typeof revision !== "string") return undefined;
  const field = NAMED_BY.get(method);
  const name = field && params[field];
  return {
    "mcp-protocol-version": revision,
    "mcp-method": method,
    ...(typeof name === "string" && { "mcp-name": headerValue(name) }),
  };
}

/** The arguments that the tool's schema marks with `x-mcp-header`. */
export function argumentHeaders(schema: unknown, value: unknown): Record<string, string> {
  if (!isObject(schema)) return {};
  const { "x-mcp-header": header, properties } = schema;
  if (typeof header === "string") {
    const isPlain = typeof value === "string" || typeof value === "boolean" || asNumber(value) !== undefined;
    const text = Number.isSafeInteger(asNumber(value)) ? String(asNumber(value)) : asText(value);
    return isPlain ? { [`mcp-param-${header}`]: headerValue(text) } : {};
  }
  if (!isObject(properties) || !isObject(value)) return {};
  const given = Object.keys(properties).filter((key) => Object.hasOwn(value, key));
  return Object.assign({}, ...given.map((key) => argumentHeaders(properties[key], value[key])));
}

function headerValue(text: string): string {
  const isSafe = /^[\t -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return isSafe ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
