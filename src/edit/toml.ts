import { stringify } from "smol-toml";
import { isObject } from "../base/json.js";
import { valueAt } from "../config/document.js";
import { parseToml, statementsOf } from "../config/toml.js";

/** A server's table has a path of this length. */
const TABLE_DEPTH = 2;

/** Sets a table, at the end of the file, or one key of a table, where that key or its table stands. */
export function setTomlTable(source: string, path: string[], value: unknown): string {
  const eol = source.includes("\r\n") ? "\r\n" : "\n";
  if (path.length > TABLE_DEPTH) return withKey(source, path, value, eol);
  const rest = removeTomlTable(source, path);
  const table = stringify(path.reduceRight((inner, step) => ({ [step]: inner }), value)).trimEnd();
  const gap = rest.trim() === "" || rest.endsWith(eol + eol) ? "" : rest.endsWith("\n") ? eol : eol + eol;
  return `${rest}${gap}${table.replaceAll("\n", eol)}${eol}`;
}

/** Removes the lines that define `path`. The comments between statements stay. */
export function removeTomlTable(source: string, path: string[]): string {
  if (path.length > TABLE_DEPTH) return withKey(source, path, undefined, source.includes("\r\n") ? "\r\n" : "\n");
  const { bom, lines, paths } = linesOf(source);
  return bom + lines.filter((line, at) => !isWithin(paths[at], path) || isComment(line)).join("");
}

function withKey(source: string, path: string[], value: unknown, eol: string): string {
  const [table, key = ""] = [path.slice(0, -1), path.at(-1)];
  const { bom, lines, paths, statements } = linesOf(source);
  const header = statements.findIndex(
    (one) => one?.isHeader && one.path.length === table.length && isWithin(one.path, table),
  );
  if (header < 0) {
    // It is an inline table, or is made of dotted keys.
    const document = parseToml(source.slice(bom.length));
    const current = "value" in document ? valueAt(document.value, table) : undefined;
    return setTomlTable(source, table, { ...(isObject(current) && current), [key]: value });
  }
  const next = statements.findIndex((one, at) => at > header && one?.isHeader);
  const end = next < 0 ? lines.length : next;
  const isText = (at: number) => lines[at]?.trim() !== "" && !isComment(lines[at] ?? "");
  const own = paths.findIndex((one, at) => at > header && at < end && isWithin(one, path));
  const place = own >= 0 ? own : lines.findLastIndex((_, at) => at < end && isText(at)) + 1;
  const kept = lines.map((line, at) => {
    const isSpacing = at > header && at < end && line.trim() === "";
    return isWithin(paths[at], path) && !isComment(line) && !isSpacing ? "" : line;
  });
  if (value === undefined) return bom + kept.join("");
  const head = kept.slice(0, place).join("");
  return `${bom}${head}${head.endsWith("\n") ? "" : eol}${statement(key, value)}${eol}${kept.slice(place).join("")}`;
}

function statement(key: string, value: unknown): string {
  if (!isObject(value)) return stringify({ [key]: value }).trimEnd();
  const members = Object.entries(value).map(([name, member]) => statement(name, member));
  return stringify({ [key]: 0 }).replace(/0\s*$/, () => `{ ${members.join(", ")} }`);
}

/** `paths` has, for each line, the path of the statement that it is in or follows. */
function linesOf(source: string) {
  const bom = source.startsWith("\ufeff") ? "\ufeff" : "";
  const lines = source.slice(bom.length).split(/(?<=\n)/);
  const statements = statementsOf(lines);
  let last: string[] | undefined;
  const paths = statements.map((one) => (last = one?.path ?? last));
  return { bom, lines, statements, paths };
}

function isWithin(path: string[] | undefined, outer: string[]): boolean {
  return path !== undefined && outer.every((step, depth) => path[depth] === step);
}

function isComment(line: string): boolean {
  return line.trimStart().startsWith("#");
}
