import { readFileSync, statSync } from "node:fs";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { type Document, parseDocument } from "./document.js";
import type { JsonPath } from "./model.js";

const [NEWLINE, QUOTE, SLASH, BACKSLASH] = [0x0a, 0x22, 0x2f, 0x5c];
const [OPEN_LIST, CLOSE_LIST, OPEN, CLOSE] = [0x5b, 0x5d, 0x7b, 0x7d];

/** Below this, a full parse costs no more than skimming. */
const SKIM_FROM_BYTES = 8 * 1024;
/** A file that is newer could change again without its timestamp moving. */
const SETTLED_MS = 2000;

/** What a long-lived process has skimmed, kept for as long as each file stays the same. */
export type Excerpts = Map<string, { stamp: string; document: Document | undefined }>;

/** As `readExcerpt`, for a file. Undefined too when the ordinary reader is as quick, or has an error to give. */
export function skimFile(path: string, wanted: string[][], excerpts?: Excerpts): Document | undefined {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    if (size < SKIM_FROM_BYTES || size > LIMITS.fileBytes) return undefined;
    const [key, stamp] = [JSON.stringify([path, wanted]), [ino, size, mtimeMs, ctimeMs].join()];
    const known = excerpts?.get(key);
    if (known?.stamp === stamp) return known.document;
    const isSettled = Date.now() - mtimeMs > SETTLED_MS;
    const document = readExcerpt(readFileSync(path), wanted);
    if (isSettled) excerpts?.set(key, { stamp, document });
    return document;
  } catch {
    return undefined;
  }
}

interface Part {
  path: string[];
  start: number;
  end: number;
  line: number;
}

/**
 * The lists and objects at the wanted paths of a large JSON file, found by counting brackets and parsed alone.
 * Undefined when the file has comments or does not add up, which only a full parse can explain.
 */
export function readExcerpt(bytes: Buffer, wanted: string[][]): Document | undefined {
  // In UTF-16, a bracket is no longer one byte.
  if (bytes.subarray(0, 4).includes(0)) return undefined;
  const parts = locate(bytes, wanted);
  if (!parts) return undefined;
  const value: JsonObject = {};
  const parsed: [Part, Document][] = [];
  for (const part of parts) {
    const document = parseDocument(`{"part":${bytes.toString("utf8", part.start, part.end)}}`);
    if (!("value" in document)) return undefined;
    parsed.push([part, document]);
    let holder = value;
    for (const key of part.path.slice(0, -1)) {
      const inner = isObject(holder[key]) ? holder[key] : {};
      holder[key] = inner;
      holder = inner;
    }
    holder[part.path.at(-1) ?? ""] = document.value.part;
  }
  const lineOf = (path: JsonPath) => {
    const [part, document] = parsed.findLast(([part]) => startsWith(path, part.path)) ?? [];
    return part && document ? part.line - 1 + document.lineOf(["part", ...path.slice(part.path.length)]) : 1;
  };
  return { value, lineOf, duplicates: [] };
}

function startsWith(path: JsonPath, start: JsonPath): boolean {
  return start.every((step, at) => path[at] === step);
}

function locate(bytes: Buffer, wanted: string[][]): Part[] | undefined {
  const parts: Part[] = [];
  /** The keys that lead to the innermost open object that is on the way to a wanted path. */
  const path: string[] = [];
  let open: Part | undefined;
  let [depth, line, keyStart, keyEnd] = [0, 1, 0, 0];
  let hasRoot = false;
  const { length } = bytes;
  for (let at = 0; at < length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      keyStart = at;
      at = closingQuote(bytes, at);
      keyEnd = at + 1;
    } else if (byte === NEWLINE) line++;
    else if (byte === OPEN || byte === OPEN_LIST) {
      if (depth === 0 && (hasRoot || byte !== OPEN)) return undefined;
      hasRoot = true;
      if (!open && depth === path.length + 1) {
        const inner = [...path, String(parseJson(bytes.toString("utf8", keyStart, keyEnd)))];
        const goal = wanted.find((candidate) => startsWith(candidate, inner));
        if (goal?.length === inner.length) open = { path: inner, start: at, end: at, line };
        else if (goal && byte === OPEN) path.push(...inner.slice(-1));
      }
      depth++;
    } else if (byte === CLOSE || byte === CLOSE_LIST) {
      if (--depth < 0) return undefined;
      if (open && depth === open.path.length) {
        parts.push({ ...open, end: at + 1 });
        open = undefined;
      } else if (depth === path.length) path.pop();
    } else if (byte === SLASH) return undefined;
  }
  return hasRoot && depth === 0 ? parts : undefined;
}

function closingQuote(bytes: Buffer, opening: number): number {
  const { length } = bytes;
  let at = opening + 1;
  while (at < length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
  return at;
}
