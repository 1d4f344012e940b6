import { HostError } from "../base/errors.js";
import { withFileLock } from "../base/file-lock.js";
import { readBytes, writeAtomic } from "../base/files.js";
import { losslessText } from "./lossless.js";

const START = "<!-- mcpmoor:start -->";
const END = "<!-- mcpmoor:end -->";

/** Puts `section` between our markers, adding them at the end if the file has none. True if the file changed. */
export function writeSection(file: string, section: string): Promise<boolean> {
  const write = async () => {
    const { text: before, toBytes } = losslessText(readBytes(file) ?? Buffer.alloc(0));
    const after = withSection(before, section, file);
    if (after !== before) await writeAtomic(file, toBytes(after));
    return after !== before;
  };
  return withFileLock(file, write, { isPrivate: false });
}

function withSection(text: string, section: string, file: string): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const block = [START, ...section.split("\n"), END].join(eol);
  // Markers in a code block are an example.
  const outsideCode = text.replace(/^ {0,3}(`{3,}|~{3,})[^`\n]*$[\s\S]*?^ {0,3}\1/gm, (code) =>
    " ".repeat(code.length),
  );
  const found = [...outsideCode.matchAll(new RegExp(`(?<=^\ufeff?[ \t]*)(?:${START}|${END})(?=[ \t]*$)`, "gm"))];
  const [start, end] = found;
  if (!start) {
    const gap = text.trim() === "" || text.endsWith(eol + eol) ? "" : text.endsWith("\n") ? eol : eol + eol;
    return `${text}${gap}${block}${eol}`;
  }
  if (found.length === 2 && start[0] === START && end?.[0] === END)
    return text.slice(0, start.index) + block + text.slice(end.index + END.length);
  throw new HostError("config", `${file} needs one ${START} line, and one ${END} line below it.`, {
    hint: "The file is unchanged. Restore the pair, or remove the markers.",
  });
}
