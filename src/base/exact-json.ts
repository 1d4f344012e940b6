// JSON whose numbers keep their digits. Node's own parser and writer do the work: where a number needs care, every
// number is swapped for its place in a table, so no other value can be mistaken for one.
import { ExactNumber, isObject, type JsonObject } from "./json.js";

const QUOTE = 34;
const BACKSLASH = 92;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

/** `text` must be a JSON number. */
export function numberOf(text: string): number | ExactNumber {
  const number = Number(text);
  return String(number) === text ? number : new ExactNumber(text);
}

/** The parsed value, or undefined when the text is not JSON. */
export function parseExact(text: string): unknown {
  try {
    let isPlain = true;
    scanNumbers(text, (digits) => {
      isPlain &&= typeof numberOf(digits) === "number";
    });
    if (isPlain) return JSON.parse(text);
    const table: unknown[] = [];
    // The space keeps a malformed number such as 01 malformed.
    const root: unknown[] = [JSON.parse(replaceNumbers(text, (digits) => `${table.push(numberOf(digits)) - 1} `))];
    // A loop, since a message may be nested deeper than the stack allows.
    for (const holders: object[] = [root]; holders.length > 0; ) {
      const holder = holders.pop() as Record<string, unknown>;
      for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
        const member = holder[key];
        if (typeof member === "number") holder[key] = table[member];
        else if (typeof member === "object" && member !== null) holders.push(member);
      }
    }
    return root[0];
  } catch {
    return undefined;
  }
}

/** As JSON.stringify, and an ExactNumber or a bigint is written with its digits. `mask` changes each string. */
export function stringifyExact(value: unknown, indent?: number, mask?: (text: string) => string): string {
  if (!mask && !holdsExact(value)) return JSON.stringify(value, null, indent);
  const table: string[] = [];
  function swap(this: Record<string, unknown>, key: string, member: unknown): unknown {
    const given = this[key];
    if (given instanceof ExactNumber || typeof member === "bigint") return table.push(String(given)) - 1;
    if (mask && typeof member === "string") return mask(member);
    return typeof member === "number" ? table.push(JSON.stringify(member)) - 1 : member;
  }
  return replaceNumbers(JSON.stringify(value, swap, indent), (place) => table[Number(place)] ?? "null");
}

/** The value with each ExactNumber changed, by default to the nearest double. It is not copied if it has none. */
export function mapExactNumbers<T>(value: T, change: (number: ExactNumber) => unknown = Number): T {
  const map = (part: unknown): unknown => {
    if (part instanceof ExactNumber) return change(part);
    if (Array.isArray(part)) return part.map(map);
    return isObject(part) ? Object.fromEntries(Object.entries(part).map(([key, member]) => [key, map(member)])) : part;
  };
  return holdsExact(value) ? (map(value) as T) : value;
}

function holdsExact(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value === "bigint";
  if (Array.isArray(value)) return value.some(holdsExact);
  if (value instanceof ExactNumber) return true;
  for (const key in value) if (holdsExact((value as JsonObject)[key])) return true;
  return false;
}

function replaceNumbers(json: string, replace: (digits: string) => string): string {
  const pieces: string[] = [];
  let doneTo = 0;
  scanNumbers(json, (digits, at) => {
    pieces.push(json.slice(doneTo, at), replace(digits));
    doneTo = at + digits.length;
  });
  return pieces.join("") + json.slice(doneTo);
}

function scanNumbers(json: string, onNumber: (digits: string, at: number) => void): void {
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = endOfString(json, at);
    else if (code === 45 || (code >= 48 && code <= 57)) {
      NUMBER.lastIndex = at;
      const digits = NUMBER.exec(json)?.[0];
      if (digits === undefined || /[-+.eE]/.test(json[at + digits.length] ?? "")) throw new SyntaxError("Bad number");
      onNumber(digits, at);
      at += digits.length - 1;
    }
  }
}

function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let escapes = 0;
    while (json.charCodeAt(end - escapes - 1) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return end;
  }
  return json.length;
}
