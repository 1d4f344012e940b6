// Reads the results that we act on. A server's tool has already run, so whatever it said is kept in some form.

import type { CallToolResult } from "@modelcontextprotocol/client";
import { stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";

const NOT_CONTENT = ["_meta", "isError", "ttlMs", "cacheScope"];

export function textBlock(value: unknown): { type: "text"; text: string } {
  return { type: "text", text: typeof value === "string" ? value : stringifyExact(value) };
}

/** A block of a type that we do not know stays as it is. */
export function toolResultOf(sent: unknown): CallToolResult {
  const result: JsonObject = isObject(sent) ? { ...sent } : { content: sent };
  const { content, structuredContent, isError } = result;
  const isBare = content === undefined && structuredContent === undefined;
  const others = isBare ? Object.entries(result).filter(([name]) => !NOT_CONTENT.includes(name)) : [];
  result.content = others.length > 0 ? [textBlock(Object.fromEntries(others))] : listOf(content).map(blockOf);
  if (isError !== undefined) result.isError = !["", "0", "false"].includes(asText(isError).toLowerCase());
  return result as CallToolResult;
}

/** The text blocks of a result, one after another. */
export function textOf({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

export function readResultOf(result: JsonObject, uri: string): JsonObject & { contents: JsonObject[] } {
  const contents = listOf(result.contents).map((item) =>
    isObject(item) && (typeof item.text === "string" || typeof item.blob === "string")
      ? { uri, ...item }
      : { uri, text: textBlock(item).text },
  );
  return { ...result, contents };
}

export function promptResultOf(result: JsonObject): JsonObject & { messages: JsonObject[] } {
  const messages = listOf(result.messages).flatMap((item) => {
    const message = isObject(item) && "content" in item ? item : { content: item };
    return listOf(message.content).map((block) => ({ role: "user", ...message, content: blockOf(block) }));
  });
  return { ...result, messages };
}

export function metaOf({ _meta }: JsonObject): JsonObject {
  return isObject(_meta) ? _meta : {};
}

export function withMeta(body: JsonObject, key: string, member: unknown): JsonObject {
  return { ...body, _meta: { ...metaOf(body), [key]: member } };
}

/** The result or parameters without these keys in `_meta`. */
export function withoutMeta(body: JsonObject, ...keys: string[]): JsonObject {
  if (body._meta === undefined) return body;
  const { _meta, ...rest } = body;
  const kept = Object.entries(metaOf(body)).filter(([key]) => !keys.includes(key));
  return kept.length > 0 ? { ...rest, _meta: Object.fromEntries(kept) } : rest;
}

function listOf(value: unknown): unknown[] {
  return (Array.isArray(value) ? value : [value]).filter((item) => item != null);
}

function blockOf(item: unknown): JsonObject {
  if (!isObject(item)) return textBlock(item);
  if (item.type === "text") return typeof item.text === "string" ? item : { ...item, ...textBlock(item.text ?? "") };
  if (typeof item.type === "string") return item;
  return typeof item.text === "string" ? { ...item, type: "text" } : textBlock(item);
}
