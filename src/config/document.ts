import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { messageOf } from "../base/errors.js";
import { numberOf } from "../base/exact-json.js";
import { readConfigText } from "../base/files.js";
import { isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import type { JsonPath } from "./model.js";

/** A parsed config file that can say where each value stands. */
export interface Document {
  value: JsonObject;
  /** The line of the value at `path`, or of its nearest parent that exists. */
  lineOf(path: JsonPath): number;
  /** Keys written twice in one object; the last one counts. */
  duplicates: { path: JsonPath; line: number }[];
}

/** Messages never quote the text, which may hold a secret. */
export interface SyntaxFault {
  line: number;
  message: string;
}

const SYNTAX_FIXES: Record<string, string> = {
  CommaExpected: "a comma is missing before this point",
  ColonExpected: "a colon is missing after the key",
  ValueExpected: "a value is missing",
  PropertyNameExpected: "a key in double quotes is missing",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "there is text after the last }; remove it, or look for an extra }",
  UnexpectedEndOfString: "a string has no closing quote",
  UnexpectedEndOfComment: "a comment has no closing */",
  InvalidEscapeCharacter: "a backslash in a string must be doubled (\\\\), or use / in paths",
  InvalidUnicode: "a backslash in a string must be doubled (\\\\), or use / in paths",
  InvalidCharacter: "a string holds a raw tab or control character",
  InvalidSymbol: "keys, text and placeholders need straight double quotes, and comments start with //",
};

const SYMBOL_FIXES: [RegExp, string][] = [
  [/[\0\ufffd]/, "the file is not UTF-8 text; save it as UTF-8"],
  [/[\u00a0\u200b\u3000]/, "there is a no-break or zero-width space; retype the line"],
  [/^```/, "remove the ``` lines, which belong to Markdown"],
  [/^(NaN|Infinity|undefined|None|True|False)$/, "a bare word must be true, false, null or a number"],
  [/\p{Cc}/u, "there is a control character, such as a terminal's colour code; retype the line"],
];

/** What pasting left in the text that a parser stopped at, if that is the cause. */
export function symbolFix(text: string): string | undefined {
  return SYMBOL_FIXES.find(([pattern]) => pattern.test(text))?.[1];
}

/** Undefined when there is no such file. */
export function openDocument(file: string, parse = parseDocument): Document | SyntaxFault | undefined {
  let text: string | undefined;
  try {
    text = readConfigText(file);
  } catch (error) {
    return { line: 1, message: messageOf(error) };
  }
  return text === undefined ? undefined : parse(text);
}

/** Editors and chat programs turn indentation into no-break spaces. One character for one keeps every offset. */
export function withPlainIndents(text: string): string {
  return text.replace(/^[ \t\u00a0\ufeff]+/gm, (indent) => indent.replace(/[\u00a0\ufeff]/g, " "));
}

export function tooDeep(): SyntaxFault {
  return { line: 1, message: `Values are nested deeper than the limit of ${LIMITS.configDepth} levels.` };
}

export function valueAt(value: unknown, path: JsonPath): unknown {
  const member = (holder: unknown, step: string | number) =>
    typeof holder === "object" && holder !== null && Object.hasOwn(holder, step)
      ? Reflect.get(holder, step)
      : undefined;
  return path.reduce(member, value);
}

export function parseDocument(source: string): Document | SyntaxFault {
  const text = withPlainIndents(source);
  const lineAt = lineFinder(text);
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    if (error instanceof RangeError) return tooDeep();
    throw error;
  }
  const [error] = errors;
  if (error) {
    const code = printParseErrorCode(error.error);
    const symbol = code === "InvalidSymbol" ? text.slice(error.offset, error.offset + error.length) : "";
    const fix = symbolFix(symbol) ?? SYNTAX_FIXES[code] ?? code;
    return { line: lineAt(error.offset), message: `Syntax error: ${fix}.` };
  }
  if (!root) return { value: {}, lineOf: () => 1, duplicates: [] };

  const duplicates: Document["duplicates"] = [];
  const members = new Map<Node, Map<string, Node>>();
  const index = (node: Node, path: JsonPath): boolean => {
    if (path.length > LIMITS.configDepth) return false;
    // What a probe sends and expects keeps its digits.
    if (node.type === "number" && path.includes("probes") && (path.includes("arguments") || path.includes("equals")))
      Object.assign(node, { value: numberOf(text.slice(node.offset, node.offset + node.length)) });
    if (node.type !== "object") return (node.children ?? []).every((item, at) => index(item, [...path, at]));
    const byKey = new Map<string, Node>();
    members.set(node, byKey);
    return (node.children ?? []).every(({ children: [key, value] = [], offset }) => {
      if (!key || !value) return true;
      if (byKey.has(key.value)) duplicates.push({ path: [...path, key.value], line: lineAt(offset) });
      byKey.set(key.value, value);
      return index(value, [...path, key.value]);
    });
  };
  if (!index(root, [])) return tooDeep();

  const value: unknown = getNodeValue(root);
  if (!isObject(value)) return { line: lineAt(root.offset), message: "The file must hold one object: { … }." };
  const top = root;
  const lineOf = (path: JsonPath) => {
    let node = top;
    for (const step of path) {
      const next =
        node.type === "array" ? findNodeAtLocation(node, [Number(step)]) : members.get(node)?.get(String(step));
      if (!next) break;
      node = next;
    }
    return lineAt(node.parent?.type === "property" ? node.parent.offset : node.offset);
  };
  return { value, lineOf, duplicates };
}

export function lineFinder(text: string): (offset: number) => number {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length)];
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  };
}
