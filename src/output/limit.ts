import type { CallToolResult } from "@modelcontextprotocol/client";
import { messageOf } from "../base/errors.js";
import { stringifyExact } from "../base/exact-json.js";
import { isObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { asText, count } from "../base/words.js";
import { outputSaver, type SaveOutput } from "./saved.js";

export const DEFAULT_MAX_BYTES = 51_200;
const DEFAULT_MAX_LINES = 2000;

/** MCP Apps: a page that the client renders, and no model reads. */
const APP_PAGE = /^ui:\/\//;

interface OutputLimit {
  max_lines?: number;
  max_bytes?: number;
}

/** The result if it fits. Otherwise its beginning, with the whole in a private file that it names. */
export async function limitOutput(
  result: CallToolResult,
  { max_lines = DEFAULT_MAX_LINES, max_bytes = DEFAULT_MAX_BYTES }: OutputLimit = {},
  places: Places,
): Promise<CallToolResult> {
  const texts = result.content.map(textOf).filter((text) => text !== undefined);
  const json = result.structuredContent === undefined ? "" : stringifyExact(result.structuredContent);
  const isJsonOver = Buffer.byteLength(json) > max_bytes;
  const text = texts.join("\n\n");
  const preview = beginning(text, max_lines, max_bytes);
  if (preview === text && !isJsonOver) return result;

  const save = outputSaver(places);
  let { content } = result;
  const notes: string[] = [];
  if (preview !== text) {
    const others = content.filter((block) => textOf(block) === undefined);
    content = [{ type: "text", text: preview }, ...others];
    notes.push(await cutNote(save, preview, text));
  }
  if (isJsonOver) {
    // Part of it could pass for the whole, so none of it is sent as data.
    const size = count(Buffer.byteLength(json), "byte");
    notes.push(`The structured content (${size}) is over the output limit, and ${await savedAs(save, "json", json)}`);
    if (texts.length === 0) notes.push(`It begins: ${beginning(json, 1, Math.min(max_bytes, 2000))}`);
  }
  const { structuredContent, ...rest } = result;
  return {
    ...rest,
    ...(!isJsonOver && structuredContent !== undefined && { structuredContent }),
    content: [...content, { type: "text", text: notes.join("\n") }],
  };
}

/**
 * The same for a resource's contents or a prompt's messages, which each keep their place. Only the longest are cut,
 * so that a long attachment does not cost the question that follows it.
 */
export async function limitParts(
  parts: unknown[],
  { max_lines = DEFAULT_MAX_LINES, max_bytes = DEFAULT_MAX_BYTES }: OutputLimit = {},
  places: Places,
): Promise<unknown[]> {
  const texts = parts.flatMap((part, at) => {
    const text = textOf(part);
    return text ? { at, text } : [];
  });
  const previews = new Map<number, string>();
  let [lines, bytes, sharers] = [max_lines, max_bytes, texts.length];
  const whole = texts.map(({ text }) => text).join("\n");
  if (beginning(whole, lines, bytes) === whole) return parts;
  for (const { at, text } of texts.toSorted((a, b) => a.text.length - b.text.length)) {
    const preview = beginning(text, Math.ceil(lines / sharers), Math.ceil(bytes / sharers--));
    lines -= preview ? lineCount(preview) : 0;
    bytes -= Buffer.byteLength(preview);
    if (preview !== text) previews.set(at, preview);
  }
  const first = texts.find(({ at }) => previews.has(at))?.at;
  if (first === undefined) return parts;
  const note = await cutNote(outputSaver(places), previews.get(first) ?? "", whole);
  return parts.map((part, at) =>
    previews.has(at) ? withText(part, `${previews.get(at)}\n${at === first ? note : "[cut]"}`) : part,
  );
}

/** The text for a model: of a content block, of a resource, or of a message that holds either. */
function textOf(part: unknown): string | undefined {
  if (!isObject(part) || APP_PAGE.test(asText(part.uri))) return undefined;
  return typeof part.text === "string" ? part.text : textOf(part.content ?? part.resource);
}

/** What is left of JSON or HTML is neither, so a resource's type changes with its text. */
function withText(part: unknown, text: string): unknown {
  if (!isObject(part)) return part;
  if (typeof part.text === "string") return { ...part, text, ...("uri" in part && { mimeType: "text/plain" }) };
  const key = part.content ? "content" : "resource";
  return { ...part, [key]: withText(part[key], text) };
}

async function cutNote(save: SaveOutput, preview: string, text: string): Promise<string> {
  const size = `${count(lineCount(text), "line")}, ${count(Buffer.byteLength(text), "byte")}`;
  const shown = `Output cut after ${count(Buffer.byteLength(preview), "byte")}.`;
  return `${shown} The full text (${size}) ${await savedAs(save, "txt", text)}`;
}

/** The leading whole lines that fit. A line that would leave most of the room unused is cut between characters. */
function beginning(text: string, maxLines: number, maxBytes: number): string {
  if (maxLines < 1) return "";
  let end = -1;
  for (let lines = 0; lines < maxLines && end < maxBytes; lines++) {
    end = text.indexOf("\n", end + 1);
    if (end < 0) break;
  }
  const isAll = end < 0 || end === text.length - 1;
  const lines = isAll ? text : text.slice(0, end);
  if (Buffer.byteLength(lines) <= maxBytes) return lines;
  const fitting = lines.slice(0, new TextEncoder().encodeInto(lines, new Uint8Array(maxBytes)).read);
  const lastBreak = lines[fitting.length] === "\n" ? fitting.length : fitting.lastIndexOf("\n");
  return lastBreak > fitting.length / 2 ? fitting.slice(0, lastBreak) : fitting;
}

function lineCount(text: string): number {
  let lines = text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

/** Ends a sentence. The call has taken effect, so a full disk must not turn it into a failure. */
function savedAs(save: SaveOutput, extension: string, text: string): Promise<string> {
  return save(extension, text).then(
    (file) => `is in ${file}`,
    (error: unknown) => `could not be saved. ${messageOf(error)}`,
  );
}
