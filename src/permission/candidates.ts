import { lstatSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import picomatch from "picomatch";
import { isNumber, jsonNumeral, plainDigits } from "../base/decimal.js";
import { isObject, type JsonObject } from "../base/json.js";
import { expandHome } from "../base/places.js";
import { matchesWildcard } from "../base/wildcard.js";
import type { Candidate } from "./evaluate.js";

export interface Anchors {
  /** Relative patterns start here. */
  project: string;
  home: string;
  /** The folders against which the server may read a relative value. Empty when that is unknown. */
  bases: string[];
}

type Outcome = ReturnType<Candidate>;

/** One file that a value may mean. `written` is its path before links are followed. */
interface Reading {
  real: string;
  written: string;
}

const PATH_WORD = /(^|_)((file|dir|sub)?(path|file|dir|directory|directorie|folder|filename|dirname)|cwd|root)s?(_|$)/;
const PATH_NAME = /(^|_)(source|destination|src|dest|target|workdir)s?$/;
const PATH_PATTERN = /^(\/|~|\.\.?\/|\*\*\/|[A-Za-z]:[/\\])/;
const LONGEST_PATH = 4096;
const LINE_BREAK = /[\n\r\u2028\u2029]/;
/** Stands for an item of an array that lacks the key, which no pattern matches. */
const ABSENT = Symbol("absent");

/** The values of each argument, ready to be compared with the globs of rules. */
export function argumentCandidates(args: JsonObject, anchors: Anchors): (key?: string) => Candidate[] {
  const named = (key: string) => {
    const isPathKey = key === "*" || namesPath(key);
    return (key === "*" ? textsIn(args, namesPath) : valuesAt(args, key)).flatMap((value): Candidate[] => {
      if (value === ABSENT) return [() => "miss"];
      if (typeof value === "object" && !isNumber(value)) return [(glob) => (glob === "*" ? "match" : "unknown")];
      const { text, near } = spellingsOf(value);
      const match = (spelling: string, reading: Reading | undefined, glob: string) =>
        !glob.includes("://") && (isPathKey || PATH_PATTERN.test(glob))
          ? matchPath(reading, spelling, glob, anchors)
          : matchText(spelling, glob);
      const isNear = (glob: string) => near.some((spelling) => matchText(spelling, glob) !== "miss");
      return (text === undefined ? [undefined] : pathReadings(text, anchors)).map((reading) => (written) => {
        if (written === "*") return "match";
        const isNegated = /^!(?!\()/.test(written);
        const glob = isNegated ? written.slice(1) : written;
        const found = text === undefined ? "unknown" : match(text, reading, isNumber(value) ? plainGlob(glob) : glob);
        const outcome =
          found === "miss" && near.length > 0 && (isNear(glob) || isNear(plainGlob(glob))) ? "unknown" : found;
        return isNegated && outcome !== "unknown" ? (outcome === "match" ? "miss" : "match") : outcome;
      });
    });
  };
  const asPlainText =
    (text: string): Candidate =>
    (glob) =>
      matchesWildcard(glob, text) ? "match" : "miss";
  return (key) => (key === undefined ? [...named("*"), ...textsIn(args, () => true).map(asPlainText)] : named(key));
}

/**
 * The text that a glob is held against, and others that a server may read in its place: a number as the nearest double,
 * and a text as the number that it spells. Undefined stands for a number that is too long to write out.
 */
function spellingsOf(value: unknown): { text: string | undefined; near: string[] } {
  const written = String(value);
  const text = isNumber(value) ? plainDigits(value) : written;
  const numeral = jsonNumeral(written);
  if (numeral === undefined) return { text, near: [] };
  const double = Number(numeral);
  const rounded = Number.isFinite(double) ? [double, Number.isInteger(double) ? BigInt(double) : double] : [];
  const near = new Set([written, ...[numeral, ...rounded].flatMap((number) => plainDigits(number) ?? [])]);
  return { text, near: [...near].filter((spelling) => spelling !== text) };
}

/** A glob that is a number, or a `{list}` of them, in the spelling that `plainDigits` gives. */
function plainGlob(glob: string): string {
  const plain = (part: string) => (jsonNumeral(part) === part ? (plainDigits(part) ?? part) : part);
  return /^\{[^{}]*\}$/.test(glob) ? `{${glob.slice(1, -1).split(",").map(plain)}}` : plain(glob);
}

function namesPath(key: string): boolean {
  const words = key
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toLowerCase();
  return PATH_WORD.test(words) || PATH_NAME.test(words);
}

/** Every text, at any depth, whose own name is wanted. */
function textsIn(value: unknown, isWanted: (key: string) => boolean, key = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, isWanted, key));
  if (isObject(value)) return Object.entries(value).flatMap(([name, member]) => textsIn(member, isWanted, name));
  return typeof value === "string" && isWanted(key) ? [value] : [];
}

/** `a.b` reaches into objects, and every array on the way gives all of its items. */
function valuesAt(holder: unknown, key: string): unknown[] {
  if (Array.isArray(holder)) {
    return holder.flatMap((item) => {
      const values = valuesAt(item, key);
      return values.length > 0 ? values : [ABSENT];
    });
  }
  if (!isObject(holder)) return [];
  if (Object.hasOwn(holder, key)) return holder[key] == null ? [] : [holder[key]].flat(Number.POSITIVE_INFINITY as 1);
  const dot = key.indexOf(".");
  return dot < 0 ? [] : valuesAt(holder[key.slice(0, dot)], key.slice(dot + 1));
}

/** A near match is `unknown`: enough for a rule that tightens, never for one that allows. */
function matchPath(reading: Reading | undefined, text: string, glob: string, anchors: Anchors): Outcome {
  if (!reading) return "unknown";
  const options = { dot: true, windows: sep === "\\" };
  const pattern = anchored(glob, anchors);
  if (picomatch.isMatch(reading.real, pattern, options)) return "match";
  // Many disks ignore case and Unicode form, a link's own name counts, and "any folder" reaches past the project.
  const loose = (glob.startsWith("**") ? glob : pattern).normalize();
  // To guard a folder is to guard what it holds, unless a final star has said how deep.
  const guarded = glob.endsWith("*") ? loose : [loose, `${loose.replace(/\/$/, "")}/**`];
  const isNear = (path: string) => picomatch.isMatch(path.normalize(), guarded, { ...options, nocase: true });
  // The server may not take it for a file in its own folder at all, as with target=production.
  const isNearAsText = isNear(resolve(anchors.project, text));
  return isNear(reading.real) || isNear(reading.written) || isNearAsText ? "unknown" : "miss";
}

function matchText(text: string, glob: string): Outcome {
  const isUrl = glob.includes("://") && URL.canParse(text);
  const value = isUrl ? new URL(text).href : text;
  const hasSlash = glob.includes("/");
  const goesUp = /(^|[/\\])\.\.([/\\]|$)/.test(value);
  const isPlain = !/[/\\()[\]{}]/.test(glob);
  if ((hasSlash && goesUp) || (!isPlain && value.length > LONGEST_PATH)) return "unknown";
  // In a pattern without slashes, * crosses them. A regular expression would take too long over a long text.
  const matches = isPlain
    ? (part: string) => matchesWildcard(glob, part)
    : (part: string) => part === glob || picomatch.isMatch(part, glob, { dot: true, bash: !hasSlash });
  if (matches(value)) return goesUp || LINE_BREAK.test(value) ? "unknown" : "match";
  const spellings = [...value.split(LINE_BREAK).map((line) => line.trim()), ...(isUrl ? [bareUrl(value)] : [])];
  return spellings.some((part) => matches(part) || matchesWildcard(glob, part)) ? "unknown" : "miss";
}

/** The same place, without the parts that can be added to any URL. */
function bareUrl(href: string): string {
  const { protocol, host, pathname } = new URL(href);
  return `${protocol}//${host.replace(/\.(?=:|$)/, "")}${pathname}`;
}

/**
 * Every file that a server could take the text to mean. Some drop `..` before following links and some after,
 * and some strip spaces and quotes, so every reading must pass.
 */
function pathReadings(text: string, { bases, home }: Anchors): (Reading | undefined)[] {
  try {
    if (text.length > LONGEST_PATH || text.includes("\0") || LINE_BREAK.test(text)) return [undefined];
    const spellings = new Set([text, text.trim().replace(/^["']|["']$/g, "")]);
    const starts = [...spellings].flatMap((spelling) => {
      const path = /^file:/i.test(spelling) ? fileURLToPath(spelling) : expandHome(spelling, home);
      return isAbsolute(path) ? [path] : bases.map((base) => `${base}${sep}${path}`);
    });
    if (starts.length === 0 || /^(?!file:)[a-z][\w+.-]+:\/\//i.test(text)) return [undefined];
    return starts.flatMap((start) => {
      const written = resolve(start);
      return [...new Set([written, start].map(realPath))].map((real) => ({ real, written }));
    });
  } catch {
    return [undefined];
  }
}

/** Follows links step by step, also where the end of the path does not exist yet. It throws on a broken link. */
function realPath(path: string): string {
  const { root } = parse(path);
  const steps = path.slice(root.length).split(sep === "/" ? "/" : /[/\\]/);
  return steps.reduce((current, step) => {
    const next = step === ".." ? dirname(current) : join(current, step);
    return lstatSync(next, { throwIfNoEntry: false }) ? realpathSync.native(next) : next;
  }, root);
}

function anchored(glob: string, { project, home }: Anchors): string {
  const { base, glob: rest } = picomatch.scan(glob, { unescape: true });
  const start = resolve(project, expandHome(base, home));
  let real = start;
  try {
    real = realPath(start);
  } catch {
    // No value resolves through a broken link either, so the pattern may stay as it is.
  }
  const literal = real.replaceAll(sep, "/").replace(/[()[\]{}*?!+@|^$]/g, "\\$&");
  return rest ? `${literal.replace(/\/$/, "")}/${rest}` : literal;
}
