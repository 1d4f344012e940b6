// Protocol 2026-07-28 repeats parts of a request in headers, so that a proxy can route it without reading the body.

import { asNumber, isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import type { RpcCall } from "../../protocol/codec.js";
import { metaOf } from "../../protocol/results.js";
import { META } from "../../protocol/revisions.js";

/** By their names in lower case. */
export type RequestHeaders = Record<string, string | string[] | undefined>;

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
  const revision = metaOf(params)[META.protocolVersion];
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

/** The text that a header carries, or undefined if its base64 is damaged. */
export function headerText(value: string): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/s.exec(value)?.[1];
  if (encoded === undefined) return value;
  const text = Buffer.from(encoded, "base64").toString();
  return Buffer.from(text).toString("base64") === encoded ? text : undefined;
}

/** The first marked argument whose header says something else than the body, or is missing, or stands alone. */
export function mismatchedHeader(schema: unknown, value: unknown, headers: RequestHeaders): string | undefined {
  if (!isObject(schema)) return undefined;
  const { "x-mcp-header": header, properties } = schema;
  if (typeof header === "string") {
    const sent = headers[`mcp-param-${header.toLowerCase()}`];
    const text = typeof sent === "string" ? headerText(sent) : undefined;
    const [expected] = Object.values(argumentHeaders(schema, value)).map(headerText);
    const isSameNumber = typeof value === "number" && /^-?\d+(\.\d+)?$/.test(text ?? "") && Number(text) === value;
    const agrees = value == null ? sent === undefined : text !== undefined && (text === expected || isSameNumber);
    return agrees ? undefined : `Mcp-Param-${header}`;
  }
  return Object.entries(isObject(properties) ? properties : {})
    .map(([key, member]) =>
      mismatchedHeader(member, isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined, headers),
    )
    .find((name) => name !== undefined);
}
