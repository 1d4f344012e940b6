import { parse, TomlError } from "smol-toml";
import { isDeeperThan, isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { type Document, type SyntaxFault, symbolFix, tooDeep, withPlainIndents } from "./document.js";
import type { JsonPath } from "./model.js";

const KEY = String.raw`(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')`;
const DOTTED = String.raw`${KEY}(?:\s*\.\s*${KEY})*`;

/** A line that opens a table or sets a key. */
export interface Statement {
  path: string[];
  isHeader: boolean;
}

export function parseToml(source: string): Document | SyntaxFault {
  const text = withPlainIndents(source).replace(/\r\n?/g, "\n");
  let value: JsonObject;
  try {
    value = parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the library's message quotes the file.
    const reason = error.message.split("\n")[0]?.replace(/^Invalid TOML document: /, "");
    const fix = symbolFix(text.split("\n")[error.line - 1]?.replaceAll("\t", " ") ?? "");
    return { line: error.line, message: `Syntax error: ${fix ?? reason}.` };
  }
  if (isDeeperThan(value, LIMITS.configDepth)) return tooDeep();
  const lines = new Map<string, number>();
  const rows = text.split("\n");
  const counts = new Map<string, number>();
  statementsOf(rows).forEach((statement, at) => {
    if (statement?.isHeader && rows[at]?.trimStart().startsWith("[[")) {
      const list = statement.path.join("\0");
      const index = counts.get(list) ?? 0;
      counts.set(list, index + 1);
      lines.set(`${list}\0${index}`, at + 1);
    }
    statement?.path.forEach((_, last, path) => {
      const key = path.slice(0, last + 1).join("\0");
      if (!lines.has(key)) lines.set(key, at + 1);
    });
  });
  const lineOf = (path: JsonPath): number =>
    path.length === 0 ? 1 : (lines.get(path.join("\0")) ?? lineOf(path.slice(0, -1)));
  return { value, lineOf, duplicates: [] };
}

/** The parser gives no positions, so each line is read again for its key alone. */
export function statementsOf(lines: string[]): (Statement | undefined)[] {
  const start = new RegExp(String.raw`^\s*(?:\[\[?\s*(${DOTTED})\s*\]\]?\s*(?:#|$)|(${DOTTED})\s*=)`);
  let table: string[] = [];
  let isInString = false;
  return lines.map((line) => {
    const [, header, key] = (isInString ? null : start.exec(line)) ?? [];
    if (!/^\s*#/.test(line) && line.split(/"""|'''/).length % 2 === 0) isInString = !isInString;
    if (header !== undefined) table = stepsOf(header);
    else if (key === undefined) return undefined;
    return { path: key === undefined ? table : [...table, ...stepsOf(key)], isHeader: key === undefined };
  });
}

function stepsOf(dotted: string): string[] {
  if (/^[\w.-]+$/.test(dotted)) return dotted.split(".");
  const walk = (value: unknown): string[] =>
    isObject(value) ? Object.entries(value).flatMap(([key, inner]) => [key, ...walk(inner)]) : [];
  try {
    return walk(parse(`${dotted} = 0`));
  } catch {
    return [dotted];
  }
}
