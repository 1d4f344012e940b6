// What counts against the output limit. Every result for a model is measured, so measuring copies nothing.
import { stringifyExact } from "../base/exact-json.js";
import { ExactNumber, isObject, type JsonObject } from "../base/json.js";

export const DEFAULT_MAX_BYTES = 51_200;
const DEFAULT_MAX_LINES = 2000;
/** Labels are free up to this many bytes in a result, so that a short address never decides whether a text fits. */
const FREE_LABEL_BYTES = 1024;
/** The most that JSON makes of one UTF-16 unit, and of a number. */
const LONGEST = { escape: 6, number: 25 };

/** MCP Apps: a page that the client renders, and no model reads. */
const APP_PAGE = "ui://";
const FOR_THE_CLIENT = new Set(["annotations", "_meta", "icons"]);
const LABELS = new Set(["type", "uri", "mimeType"]);

export interface Size {
  lines: number;
  bytes: number;
}

/** The member of a result that holds its parts: a tool's blocks, a prompt's messages or a resource's contents. */
export type PartsKey = "content" | "messages" | "contents";

export interface TextVisitor {
  /** Gives what is to stand in the text's place. `isBody` is for the `text` of a text block or of a resource. */
  text(text: string, isBody: boolean): string;
  /** Something that a model reads but that cannot be cut, such as an address or a member's name. */
  label(bytes: number): void;
}

export function limitOf(settings?: { max_lines?: number; max_bytes?: number }): Size {
  return { lines: settings?.max_lines ?? DEFAULT_MAX_LINES, bytes: settings?.max_bytes ?? DEFAULT_MAX_BYTES };
}

export class Usage implements TextVisitor {
  lines = 0;
  bytes = 0;
  labelBytes = 0;

  text(text: string): string {
    this.lines += lineCount(text);
    this.bytes += Buffer.byteLength(text);
    return text;
  }

  label(bytes: number): void {
    this.labelBytes += bytes;
  }

  /** What the labels leave of the limit for text. */
  roomIn(limit: Size): Size {
    return { lines: limit.lines, bytes: limit.bytes - Math.max(0, this.labelBytes - FREE_LABEL_BYTES) };
  }

  fits(limit: Size): boolean {
    return this.lines <= limit.lines && this.bytes <= this.roomIn(limit).bytes;
  }
}

export function partsFit(parts: unknown[], key: PartsKey, limit: Size): boolean {
  const usage = new Usage();
  for (const part of parts) mapTexts(part, key, usage);
  return usage.fits(limit);
}

export function jsonFits(value: unknown, limit: Size): boolean {
  return mostJsonBytes(value) <= limit.bytes || Buffer.byteLength(stringifyExact(value)) <= limit.bytes;
}

/** Shows the visitor all that a model would read of a part. The part is copied only if one of its texts changes. */
export function mapTexts(part: unknown, key: PartsKey, visitor: TextVisitor): unknown {
  if (!isObject(part)) return mapValue(part, visitor);
  if (key === "contents") return mapResource(part, visitor);
  if (key === "messages") return withMember(part, "content", mapTexts(part.content, "content", visitor));
  const { type, text, resource, data, mimeType } = part;
  if (type === "text" && typeof text === "string") return withMember(part, "text", visitor.text(text, true));
  if (type === "resource" && isObject(resource)) return withMember(part, "resource", mapResource(resource, visitor));
  const hasData = typeof data === "string" && typeof mimeType === "string";
  if (hasData && (type === "image" || type === "audio")) return part;
  const isBinary = hasData && !/[^\w+/=\r\n-]/.test(data);
  return mapMembers(part, visitor, (name) => FOR_THE_CLIENT.has(name) || (isBinary && name === "data"));
}

/** An empty text is a line too, so no number of blocks is free. */
export function lineCount(text: string): number {
  let lines = text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

function mapResource(resource: JsonObject, visitor: TextVisitor): JsonObject {
  const { uri, mimeType, text } = resource;
  if (typeof uri === "string" && uri.startsWith(APP_PAGE)) return resource;
  if (typeof uri === "string") visitor.label(Buffer.byteLength(uri));
  if (typeof mimeType === "string") visitor.label(Buffer.byteLength(mimeType));
  const shown = typeof text === "string" ? visitor.text(text, true) : text;
  // What is left of JSON or HTML is neither.
  return shown === text ? resource : { ...resource, text: shown, mimeType: "text/plain" };
}

function mapValue(value: unknown, visitor: TextVisitor): unknown {
  if (typeof value === "string") return visitor.text(value, false);
  if (isObject(value)) return mapMembers(value, visitor);
  if (!Array.isArray(value)) {
    visitor.label(String(value).length);
    return value;
  }
  visitor.label(value.length + 1);
  const items = value.map((item) => mapValue(item, visitor));
  return items.every((item, at) => item === value[at]) ? value : items;
}

function mapMembers(object: JsonObject, visitor: TextVisitor, isUnread?: (name: string) => boolean): JsonObject {
  let copy: JsonObject | undefined;
  for (const name in object) {
    const member = object[name];
    if (isUnread?.(name)) continue;
    visitor.label(Buffer.byteLength(name));
    if (typeof member === "string" && LABELS.has(name)) visitor.label(Buffer.byteLength(member));
    else {
      const shown = mapValue(member, visitor);
      if (shown === member) continue;
      copy ??= { ...object };
      copy[name] = shown;
    }
  }
  return copy ?? object;
}

function withMember(object: JsonObject, name: string, member: unknown): JsonObject {
  return object[name] === member ? object : { ...object, [name]: member };
}

function mostJsonBytes(value: unknown): number {
  if (typeof value === "string") return value.length * LONGEST.escape + 2;
  if (value instanceof ExactNumber || typeof value === "bigint") return String(value).length;
  if (typeof value !== "object" || value === null) return LONGEST.number;
  let bytes = 2;
  if (Array.isArray(value)) for (const item of value) bytes += mostJsonBytes(item) + 1;
  else for (const name in value) bytes += mostJsonBytes(name) + mostJsonBytes((value as JsonObject)[name]) + 2;
  return bytes;
}
