// Shares the output limit among a result's parts. Only the longest texts are cut, so that a long attachment does not
// cost the question that follows it.
import { stringifyExact } from "../base/exact-json.js";
import { isObject } from "../base/json.js";
import { lineCount, mapTexts, type PartsKey, type Size, Usage } from "./limit.js";

/** A text that is shown keeps this much. Past that, it is better to leave the last parts out. */
const LEAST_SHOWN = { lines: 10, bytes: 256 };
const CUT_MARK = " [cut]";

export interface CutParts {
  /** The parts, with `note` after the first body that was cut. `isNoted` says whether there was one. */
  withNote(note?: string): { parts: unknown[]; isNoted: boolean };
  shownBytes: number;
  omitted: number;
  /** All that a model would have read of each part. */
  whole: string[];
}

interface Measured {
  part: unknown;
  texts: (Size & { text: string; isBody: boolean })[];
  labelBytes: number;
}

export function cutParts(parts: unknown[], key: PartsKey, limit: Size): CutParts {
  const least = {
    lines: Math.min(LEAST_SHOWN.lines, Math.ceil(limit.lines / 10)),
    bytes: Math.min(LEAST_SHOWN.bytes, Math.ceil(limit.bytes / 10)),
  };
  const kept: Measured[] = [];
  const whole: string[] = [];
  let reserved = new Usage();
  let isFull = false;
  for (const part of parts) {
    const given = measure(part, key);
    if (given.texts.length === 0 && given.labelBytes === 0) {
      kept.push(given);
      continue;
    }
    const canBeCut = key === "contents" || reserve(new Usage(), given, least).fits(limit);
    const shown = canBeCut ? given : measure(asTextPart(part, key), key);
    const more = reserve(reserved, shown, least);
    isFull ||= !more.fits(limit);
    if (!isFull) {
      reserved = more;
      kept.push(shown);
    }
    const [first] = given.texts;
    const isTextEnough = first?.isBody && ((!isFull && canBeCut) || isBareText(part));
    whole.push(isTextEnough ? first.text : stringifyExact(part));
  }

  const texts = kept.flatMap(({ texts }) => texts);
  const room = reserved.roomIn(limit);
  const share = { lines: shareOf(texts, "lines", room), bytes: shareOf(texts, "bytes", room) };
  const isOver = ({ lines, bytes }: Size) => lines > share.lines || bytes > share.bytes;
  // A tool's note is a block of its own, which follows the last text. Any other note goes into a text.
  const beforeNote = key === "content" ? texts.at(-1) : texts.find((text) => text.isBody && isOver(text));
  const previews = texts.map((one) => {
    if (!isOver(one)) return one.text;
    const mark = (one === beforeNote && one.isBody) || share.bytes < 2 * CUT_MARK.length ? "" : CUT_MARK;
    return beginning(one.text, share.lines, share.bytes - mark.length) + mark;
  });
  return {
    shownBytes: previews.reduce((sum, preview) => sum + Buffer.byteLength(preview), 0),
    omitted: parts.length - kept.length,
    whole,
    withNote(note) {
      const noteAt = note === undefined || !beforeNote ? -1 : texts.indexOf(beforeNote);
      let at = 0;
      const visitor = { text: () => `${previews[at]}${at++ === noteAt ? `\n${note}` : ""}`, label() {} };
      return { parts: kept.map(({ part }) => mapTexts(part, key, visitor)), isNoted: noteAt >= 0 };
    },
  };
}

/** The leading whole lines that fit. A line that would leave most of the room unused is cut between characters. */
export function beginning(text: string, maxLines: number, maxBytes: number): string {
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

function measure(part: unknown, key: PartsKey): Measured {
  const measured: Measured = { part, texts: [], labelBytes: 0 };
  mapTexts(part, key, {
    text(text, isBody) {
      measured.texts.push({ text, isBody, lines: lineCount(text), bytes: Buffer.byteLength(text) });
      return text;
    },
    label(bytes) {
      measured.labelBytes += bytes;
    },
  });
  return measured;
}

/** The usage with the least that is worth showing of one more part. */
function reserve(usage: Usage, { texts, labelBytes }: Measured, least: Size): Usage {
  const more = Object.assign(new Usage(), usage);
  more.label(labelBytes);
  for (const { lines, bytes } of texts) {
    more.lines += Math.min(lines, least.lines);
    more.bytes += Math.min(bytes, least.bytes);
  }
  return more;
}

/** The most that any one text may keep, if all are to fit. */
function shareOf(texts: Size[], unit: keyof Size, room: Size): number {
  let left = room[unit];
  const sizes = texts.map((text) => text[unit]).sort((a, b) => a - b);
  for (const [at, size] of sizes.entries()) {
    const share = Math.floor(left / (texts.length - at));
    if (size > share) return share;
    left -= size;
  }
  return room[unit];
}

/** A block that is too large with all its texts cut, such as a link that holds its data, keeps its place as JSON. */
function asTextPart(part: unknown, key: PartsKey): unknown {
  if (!isObject(part)) return { type: "text", text: stringifyExact(part) };
  if (key === "messages") return { ...part, content: asTextPart(part.content, "content") };
  const { annotations, _meta, ...rest } = part;
  return {
    type: "text",
    text: stringifyExact(rest),
    ...(isObject(annotations) && { annotations }),
    ...(isObject(_meta) && { _meta }),
  };
}

function isBareText(part: unknown): boolean {
  return isObject(part) && part.type === "text" && Object.keys(part).length === 2;
}
