import { existsSync } from "node:fs";
import { HostError, messageOf } from "../base/errors.js";
import { withFileLock } from "../base/file-lock.js";
import { readBytes, UNREADABLE, writeAtomic } from "../base/files.js";
import { isObject, type JsonObject, stableJson } from "../base/json.js";
import { parseDocument, valueAt } from "../config/document.js";
import type { JsonPath } from "../config/model.js";
import * as jsonc from "./jsonc.js";
import { losslessText } from "./lossless.js";

/** A file to edit. */
export interface EditTarget {
  file: string;
  /** What a new file starts with. */
  header?: JsonObject;
  /** `always` forces mode 0600; `whenNew` leaves an existing file's mode alone. */
  privacy?: "always" | "whenNew";
}

/** Without a value, the member is removed. */
export interface Edit {
  path: JsonPath;
  value?: unknown;
}

/** Decides on the edits from the file as it stands under the lock. It may refuse by throwing. */
export type EditPlan = (current: JsonObject) => Edit[];

/** Applies a plan in one step. A file that does not parse is left alone. */
export async function editFile(target: EditTarget, plan: EditPlan): Promise<void> {
  const { file, privacy } = target;
  const write = async () => {
    const { before, after, bytes } = await planEdit(target, plan);
    const isPrivate = privacy === "always" || (privacy === "whenNew" && !existsSync(file));
    if (after !== before) await writeAtomic(file, bytes, { isPrivate });
  };
  await withFileLock(file, write, { isPrivate: privacy !== undefined });
}

/** Everything but the writing, so it throws whatever `editFile` would refuse. */
export async function previewEdit(target: EditTarget, plan: EditPlan): Promise<{ before: string; after: string }> {
  const { before, after } = await planEdit(target, plan);
  return { before, after };
}

/** The texts are for showing. Only `bytes` has the file's own encoding. */
async function planEdit(
  { file, header }: EditTarget,
  plan: EditPlan,
): Promise<{ before: string; after: string; bytes: Buffer }> {
  const isToml = /\.toml$/i.test(file);
  const toml = isToml ? await import("./toml.js") : undefined;
  const removeMember = toml?.removeTomlTable ?? jsonc.removeMember;
  const setMember = (text: string, path: JsonPath, value: unknown) =>
    toml ? toml.setTomlTable(text, path.map(String), value) : jsonc.setMember(text, path, value);
  const parse = isToml ? (await import("../config/toml.js")).parseToml : parseDocument;
  const refuse = (where: string, reason: string) =>
    new HostError("config", `Cannot edit ${where}: ${reason}`, {
      hint: "The file is unchanged. Fix it, and try again.",
    });

  const { text, toBytes } = losslessText(
    readBytes(file) ?? Buffer.from(header ? `${JSON.stringify(header, null, 2)}\n` : ""),
  );
  const shown = (lossless: string) => lossless.replace(/\p{Surrogate}/gu, UNREADABLE);
  const before = shown(text);
  const document = parse(before);
  if (!("value" in document)) throw refuse(`${file}:${document.line}`, document.message);
  if (typeof header?.version === "number" && Number(document.value.version) > header.version)
    throw new HostError("storage", `${file} was written by a newer mcpmoor.`, { hint: "Upgrade mcpmoor." });

  const edits = plan(document.value);
  const damaged = edits.find((edit) => stableJson(edit).includes(UNREADABLE));
  if (damaged) {
    throw new HostError("config", `Cannot edit ${file}: "${damaged.path.at(-1)}" has a character that was not read.`, {
      hint: "The file is unchanged. Save the file that the entry comes from as UTF-8, and try again.",
    });
  }
  let edited = text;
  try {
    for (const { path, value } of edits)
      edited = value === undefined ? removeMember(edited, path.map(String)) : setMember(edited, path, value);
  } catch (error) {
    throw refuse(file, `${messageOf(error)}.`);
  }
  const after = shown(edited);
  const result = parse(after);
  const isAsPlanned =
    "value" in result &&
    edits.every(({ path, value }) => stableJson(valueAt(result.value, path)) === stableJson(value)) &&
    stableJson(apartFrom(result.value, edits)) === stableJson(apartFrom(document.value, edits));
  if (!isAsPlanned) throw refuse(file, "its servers are laid out in a way that cannot be changed safely.");
  return { before, after, bytes: toBytes(edited) };
}

/** The value without the edited members, and without the objects that held nothing else. */
function apartFrom(value: unknown, edits: Edit[]): unknown {
  if (edits.length === 0) return value;
  if (!isObject(value) || edits.some(({ path }) => path.length === 0)) return undefined;
  const below = (key: string) =>
    edits.filter(({ path }) => path[0] === key).map(({ path }) => ({ path: path.slice(1) }));
  const members = Object.entries(value)
    .map(([key, member]) => [key, apartFrom(member, below(key))])
    .filter(([, member]) => member !== undefined);
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}
