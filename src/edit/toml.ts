import { stringify } from "smol-toml";
import { statementsOf } from "../config/toml.js";

/** Puts a table at the end of the file, in place of any at the same path. */
export function setTomlTable(source: string, path: string[], value: unknown): string {
  const eol = source.includes("\r\n") ? "\r\n" : "\n";
  const rest = removeTomlTable(source, path);
  const table = stringify(path.reduceRight((inner, step) => ({ [step]: inner }), value)).trimEnd();
  const gap = rest.trim() === "" || rest.endsWith(eol + eol) ? "" : rest.endsWith("\n") ? eol : eol + eol;
  return `${rest}${gap}${table.replaceAll("\n", eol)}${eol}`;
}

/** Removes the lines that define `path`. The comments between statements stay. */
export function removeTomlTable(source: string, path: string[]): string {
  const bom = source.startsWith("\ufeff") ? "\ufeff" : "";
  const lines = source.slice(bom.length).split(/(?<=\n)/);
  const statements = statementsOf(lines);
  let isInside = false;
  const kept = lines.filter((line, at) => {
    const statement = statements[at];
    if (statement) isInside = path.every((step, depth) => statement.path[depth] === step);
    return !isInside || line.trimStart().startsWith("#");
  });
  return bom + kept.join("");
}
