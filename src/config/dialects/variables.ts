import { basename, relative, sep } from "node:path";
import { isInside } from "../../base/places.js";
import { asLiteral, BALANCED, homePlaceholder, isShellScript } from "../placeholders.js";
import type { Dialect } from "./dialect.js";
import type { Draft } from "./draft.js";

/** One string of another host's entry, with its variables as our placeholders and all else as text. */
export function translateText(text: string, path: string[], dialect: Dialect, draft: Draft): string {
  if (path[0] === "description") return text;
  if (path[0] === "headersHelper" || path[0] === "http_headers_helper") return asLiteral(text);
  const pattern = String.raw`\$\{(${BALANCED})\}${dialect.hasBareVariables ? String.raw`|\$([A-Za-z_]\w*)` : ""}`;
  const isScript = isShellScript(draft.written, path);
  let [translated, doneTo] = ["", 0];
  for (const { 0: whole, 1: braced, 2: bare, index } of text.matchAll(new RegExp(pattern, "g"))) {
    const placeholder = dialect.variable?.(braced ?? bare ?? "", draft, path);
    if (placeholder === undefined) {
      if (!isScript && /^[\w:.-]{1,64}$/.test(braced ?? ""))
        draft.note(path, `${whole} is not a variable in this host's files, and is passed on as text.`);
      continue;
    }
    // The hosts leave an unset variable alone, which is how a script's own variables reach its shell.
    const kept = isScript ? placeholder.replace(/^(\{env:\w+)\}$/, (_, start) => `${start}:-${whole}}`) : placeholder;
    translated += asLiteral(text.slice(doneTo, index)) + kept;
    doneTo = index + whole.length;
  }
  return translated + asLiteral(text.slice(doneTo));
}

/** `${NAME}` and `${NAME:-default}`. */
export function shellVariable(body: string): string | undefined {
  const [, name, fallback] = /^([A-Za-z_]\w*)(?::-(.*))?$/s.exec(body) ?? [];
  if (name === undefined) return undefined;
  if (fallback === undefined) return `{env:${name}}`;
  return `{env:${name}:-${asLiteral(fallback).replace(/\$\{([A-Za-z_]\w*(?::-[^{}]*)?)\}/g, "{env:$1}")}}`;
}

/** `${env:NAME}`. */
export function prefixedVariable(body: string): string | undefined {
  const name = /^env:\s*([^{}:\s]+)\s*$/.exec(body)?.[1];
  return name && `{env:${name}}`;
}

/** The variables that VS Code and Cursor share. */
export function editorVariable(body: string, draft: Draft): string | undefined {
  const { folder = draft.places.project } = draft.file;
  switch (body) {
    case "workspaceFolder":
    case "workspaceRoot":
      return folderText(folder, draft.places.project);
    case "workspaceFolderBasename":
      return folder === draft.places.project ? "{project:name}" : asLiteral(basename(folder));
    case "userHome":
      return homePlaceholder();
    case "pathSeparator":
    case "/":
      return sep;
    default:
      return prefixedVariable(body);
  }
}

/** A folder, spelt so that it is also right in another copy of the project. */
export function folderText(folder: string, project: string): string {
  if (!isInside(project, folder)) return asLiteral(folder);
  const rest = relative(project, folder).replaceAll(sep, "/");
  return rest ? `{project:path}/${asLiteral(rest)}` : "{project:path}";
}
