// Strict clients throw away a whole answer for one part that they cannot read. Such a part is put in a form that they can.

import { isSpecType } from "@modelcontextprotocol/server";
import { mapExactNumbers } from "../base/exact-json.js";
import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import { textBlock, withoutMeta } from "../protocol/results.js";
import { META, MODERN_PROTOCOL } from "../protocol/revisions.js";

type Guard = (value: unknown) => boolean;

/** The first revision that has each type of block, for those that were not there from the start. */
const SINCE = new Map<unknown, string>([
  ["audio", "2025-03-26"],
  ["resource_link", "2025-06-18"],
]);

/** What the protocol defines for blocks, contents, listed items and a prompt's result. Any other member is valid. */
const DEFINED = new Set([
  ...["type", "text", "data", "blob", "resource", "mimeType", "size", "uri", "uriTemplate", "messages"],
  ...["name", "title", "description", "icons", "arguments", "inputSchema", "outputSchema", "execution"],
  ...["annotations", "_meta"],
]);

/** The object without the members that make `isValid` refuse it. Undefined if it is refused for one of `needed`. */
export function validPart(object: JsonObject, isValid: Guard, needed: string[]): JsonObject | undefined {
  const accepts = (candidate: JsonObject) => isValid(mapExactNumbers(candidate));
  if (accepts(object)) return object;
  const core = Object.fromEntries(Object.entries(object).filter(([name]) => needed.includes(name)));
  if (!accepts(core)) return undefined;
  const kept = Object.entries(object).filter(
    ([name, value]) => !DEFINED.has(name) || accepts({ ...core, [name]: value }),
  );
  return Object.fromEntries(kept);
}

export function toolResultFor(revision: string, result: JsonObject & { content: unknown[] }): JsonObject {
  const content = result.content.map((block) => blockFor(revision, block));
  const { structuredContent: data } = result;
  if (data === undefined || isObject(data)) return ownResult({ ...result, content });
  // Before 2026-07-28 it has to be an object.
  const structuredContent = revision < MODERN_PROTOCOL ? { result: data } : data;
  const hasText = content.some(({ type }) => type === "text");
  return ownResult({ ...result, structuredContent, content: hasText ? content : [...content, textBlock(data)] });
}

export function promptResultFor(revision: string, result: JsonObject & { messages: unknown[] }): JsonObject {
  const messages = result.messages.filter(isObject).map((message) => ({
    ...message,
    role: message.role === "assistant" ? "assistant" : "user",
    content: blockFor(revision, message.content),
  }));
  return ownResult(validPart({ ...result, messages }, isSpecType.GetPromptResult, ["messages"]) ?? { messages });
}

export function readResultFor(result: JsonObject & { contents: unknown[] }): JsonObject {
  const isContents: Guard = (part) => isSpecType.TextResourceContents(part) || isSpecType.BlobResourceContents(part);
  const contents = result.contents
    .filter(isObject)
    .map(
      (part) =>
        validPart(part, isContents, ["uri", "text", "blob"]) ?? { uri: asText(part.uri), text: textBlock(part).text },
    );
  return ownResult({ ...result, contents });
}

/** A server's result without what describes its own exchange with us. */
export function ownResult(result: JsonObject): JsonObject {
  return withoutMeta(result, META.serverInfo, META.relatedTask, "progressToken");
}

function blockFor(revision: string, given: unknown): JsonObject {
  const block = isObject(given) ? given : textBlock(given);
  const { type, data, mimeType, uri } = block as JsonObject;
  const named = type === "resource_link" ? { name: uri, ...block } : block;
  const needed = ["type", "text", "data", "resource", ...(type === "resource_link" ? ["uri", "name"] : ["mimeType"])];
  const known = revision >= (SINCE.get(type) ?? "") ? validPart(named, isSpecType.ContentBlock, needed) : undefined;
  if (known) return known;
  const { annotations, _meta } = block as JsonObject;
  // Buffer replaces a lone surrogate, which cannot be put in a URI.
  const label = encodeURIComponent(Buffer.from(asText(type)).toString());
  const resource = { uri: typeof uri === "string" ? uri : `attachment:${label}`, mimeType };
  const embedded = { type: "resource", resource: { ...resource, blob: data }, annotations, _meta };
  const asFile = typeof mimeType === "string" && validPart(embedded, isSpecType.ContentBlock, ["type", "resource"]);
  return asFile || (validPart({ ...textBlock(block), annotations }, isSpecType.ContentBlock, ["type", "text"]) ?? {});
}
