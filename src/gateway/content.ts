// Strict clients throw away a whole answer for one part that they cannot read. Such a part is put in a form that they can.

import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import { textBlock, withoutMeta } from "../protocol/results.js";
import { META, MODERN_PROTOCOL } from "../protocol/revisions.js";
import { BLOB_CONTENTS, BLOCKS, PROMPT_RESULT, TEXT_CONTENTS, validPart } from "./shapes.js";

/** The first revision that has each type of block, for those that were not there from the start. */
const SINCE = new Map<unknown, string>([
  ["audio", "2025-03-26"],
  ["resource_link", "2025-06-18"],
]);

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
  return ownResult({ ...validPart(result, PROMPT_RESULT), messages });
}

export function readResultFor(result: JsonObject & { contents: unknown[] }): JsonObject & { contents: JsonObject[] } {
  const contents = result.contents
    .filter(isObject)
    .map(
      (part) =>
        validPart(part, TEXT_CONTENTS) ??
        validPart(part, BLOB_CONTENTS) ?? { uri: asText(part.uri), text: textBlock(part).text },
    );
  return { ...ownResult(result), contents };
}

export function completionFor(result: JsonObject): JsonObject {
  return { ...ownResult(result), completion: { values: [], ...(isObject(result.completion) && result.completion) } };
}

/** A server's result without what describes its own exchange with us. */
export function ownResult(result: JsonObject): JsonObject {
  return withoutMeta(result, META.serverInfo, META.relatedTask, "progressToken");
}

function blockFor(revision: string, given: unknown): JsonObject {
  const block: JsonObject = isObject(given) ? given : textBlock(given);
  const { type, data, mimeType, uri, annotations, _meta } = block;
  const named = type === "resource_link" ? { name: uri, ...block } : block;
  const known = revision >= (SINCE.get(type) ?? "") && validBlock(named);
  if (known) return known;
  // Buffer replaces a lone surrogate, which cannot be put in a URI.
  const label = encodeURIComponent(Buffer.from(asText(type)).toString());
  const resource = { uri: typeof uri === "string" ? uri : `attachment:${label}`, mimeType, blob: data };
  const asFile = typeof mimeType === "string" && validBlock({ type: "resource", resource, annotations, _meta });
  return asFile || (validBlock({ ...textBlock(block), annotations }) ?? {});
}

function validBlock(block: JsonObject): JsonObject | undefined {
  const shape = BLOCKS.get(block.type);
  return shape && validPart(block, shape);
}
