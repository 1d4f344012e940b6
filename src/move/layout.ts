// Gives a file its former bytes back, comments and spacing included, where they say the same as it does now.
import { existsSync, readFileSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { applyPatch, type StructuredPatch, structuredPatch } from "diff";
import { withFileLock } from "../base/file-lock.js";
import { writeAtomic } from "../base/files.js";
import { isObject, stableJson } from "../base/json.js";
import { ancestors } from "../base/places.js";
import { parseDocument } from "../config/document.js";
import { parseToml } from "../config/toml.js";

export interface FileHistory {
  /** The outermost folder or file that did not exist before. */
  created?: string;
  /** Each undoes one edit. The oldest is first. */
  patches: StructuredPatch[];
}

/** A file as it is now. Each character of `bytes` is one byte, so that no encoding loses any. */
export interface FileState {
  file: string;
  bytes: string;
  missing: string | undefined;
}

/** More changed lines than this are another program's doing. */
const MOST_CHANGED_LINES = 10_000;
/** What a file that we make starts with. */
const HEADER_KEYS = ["$schema", "version", "project"];

export function stateOf(file: string): FileState {
  const missing = ancestors(file).findLast((path) => !existsSync(path));
  return { file, bytes: missing ? "" : readFileSync(file, "latin1"), missing };
}

/** The history with the edit that has been made since `before`. */
export function withEdit(before: FileState, history?: FileHistory): FileHistory {
  const options = { context: 2, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch("", "", stateOf(before.file).bytes, before.bytes, "", "", options);
  const earlier = before.missing ? { created: before.missing, patches: [] } : (history ?? { patches: [] });
  return { ...earlier, patches: [...earlier.patches, ...(patch ? [patch] : [])] };
}

/** `installed` is the file as it was before its entries were given back. */
export async function restoreLayout(installed: FileState, { created, patches }: FileHistory): Promise<void> {
  const { file } = installed;
  const former = patches.reduceRight((bytes, patch) => {
    const undone = applyPatch(bytes, patch, { autoConvertLineEndings: false });
    return undone === false ? bytes : undone;
  }, installed.bytes);
  const isUnwanted = former === "" && created !== undefined;
  const isRestored = await withFileLock(file, async () => {
    const [now, then] = [stateOf(file).bytes, former].map((bytes) => meaningOf(file, bytes, isUnwanted));
    if (now === undefined || now !== then) return false;
    await (isUnwanted ? rm(file) : writeAtomic(file, Buffer.from(former, "latin1")));
    return true;
  });
  if (!isRestored || !isUnwanted || created === file) return;
  for (const folder of ancestors(dirname(file), created)) await rmdir(folder).catch(() => {});
}

function meaningOf(file: string, bytes: string, ignoresHeader: boolean): string | undefined {
  const text = legacyHookDecode(Buffer.from(bytes, "latin1"));
  const document = /\.toml$/i.test(file) ? parseToml(text) : parseDocument(text);
  if (!("value" in document)) return undefined;
  const members = Object.entries(document.value).filter(([key]) => !ignoresHeader || !HEADER_KEYS.includes(key));
  return stableJson(withoutEmpty(Object.fromEntries(members)) ?? {});
}

/** An edit may leave behind the object that it made to hold an entry. */
function withoutEmpty(value: unknown): unknown {
  if (!isObject(value)) return value ?? undefined;
  const members = Object.entries(value)
    .map(([key, member]) => [key, withoutEmpty(member)])
    .filter(([, member]) => member !== undefined);
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}
