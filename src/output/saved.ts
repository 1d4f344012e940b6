import { randomBytes } from "node:crypto";
import { appendFileSync, statSync, writeFileSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE, writeAtomic } from "../base/files.js";
import type { Places } from "../base/places.js";

const DAY_MS = 24 * 3600 * 1000;
const MOST = { ageMs: 7 * DAY_MS, files: 1000, bytes: 500 * 1024 * 1024 };
/** A sweep frees this many slots, and the next one comes when they are used. A large file takes several. */
const SLOTS = 100;
const SLOT_BYTES = MOST.bytes / MOST.files;
/** Anything else in the folder is the user's to keep. */
const SAVED_PREFIX = "tool_";
const COUNTER_PREFIX = ".used-";

export type SaveOutput = (extension: string, content: string | Uint8Array) => Promise<string>;

/** Saves the parts of one result as private files. Only the first part makes room, so none pushes out another. */
export function outputSaver({ data }: Places): SaveOutput {
  const folder = join(data, "tool-output");
  // Its length counts the slots that all processes have used. A new day has no counter yet, which starts a sweep.
  const counter = join(folder, `${COUNTER_PREFIX}${Math.floor(Date.now() / DAY_MS)}`);
  let room: Promise<void> | undefined;
  return async (extension, content) => {
    const slots = Math.ceil(Buffer.byteLength(content) / SLOT_BYTES) || 1;
    // If the folder cannot be tidied, the write may still work, and otherwise says why not.
    room ??= makeRoom(folder, counter, slots).catch(() => {});
    await room;
    const file = join(folder, `${SAVED_PREFIX}${Date.now()}-${randomBytes(4).toString("hex")}.${extension}`);
    await writeAtomic(file, content, { isPrivate: true });
    try {
      appendFileSync(counter, ".".repeat(slots), { mode: PRIVATE_FILE });
    } catch {
      // The file is saved, and a later save sweeps.
    }
    return file;
  };
}

async function makeRoom(folder: string, counter: string, slots: number): Promise<void> {
  await makePrivateFolder(folder);
  if ((statSync(counter, { throwIfNoEntry: false })?.size ?? SLOTS) + slots <= SLOTS) return;
  // Reset at once, so that saves at the same moment do not all sweep.
  writeFileSync(counter, "", { mode: PRIVATE_FILE });
  const names = await readdir(folder);
  const oldCounters = names.filter((name) => name.startsWith(COUNTER_PREFIX) && join(folder, name) !== counter);
  const surplus = await surplusIn(folder, names, Math.max(slots, SLOTS));
  await Promise.allSettled([...oldCounters, ...surplus].map((name) => rm(join(folder, name))));
}

/** The saved files that are too old, and the oldest of those that leave no room for `slots`. */
async function surplusIn(folder: string, names: string[], slots: number): Promise<string[]> {
  const found = await Promise.allSettled(
    names
      .filter((name) => name.startsWith(SAVED_PREFIX))
      .map(async (name) => ({ name, stats: await lstat(join(folder, name)) })),
  );
  const newestFirst = found
    .flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let [files, bytes] = [SLOTS, slots * SLOT_BYTES];
  return newestFirst.flatMap(({ name, stats }) => {
    files++;
    bytes += stats.size;
    return files > MOST.files || bytes > MOST.bytes || stats.mtimeMs < Date.now() - MOST.ageMs ? name : [];
  });
}
