// Only what exists can be mounted on. So a guarded path that is absent gets a placeholder, for as long as any sandbox
// needs it.
import { randomUUID } from "node:crypto";
import { lutimesSync, mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { systemCode } from "../base/errors.js";
import { isRunning, withFileLock } from "../base/file-lock.js";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "../base/files.js";
import { isObject, parseJson } from "../base/json.js";
import { isPlaceholder, PLACEHOLDER_TIME } from "../base/placeholder-files.js";
import { holds, type Places } from "../base/places.js";
import type { Guard } from "./guarded.js";
import { childrenOf, parentsOf, statsOf } from "./paths.js";

const FORMAT = 1;
const [BEGIN, END] = ["# mcpmoor: placeholders of a confined server\n", "# mcpmoor: end\n"];

interface Lease {
  file: string;
  pid: number;
  paths: string[];
}

/** Gives the function that lets go of them. What a killed process left is removed here too. */
export async function holdMountPoints(guards: Guard[], { data }: Places): Promise<() => Promise<void>> {
  const folder = join(data, "sandboxes", "leases");
  if (guards.length === 0 && childrenOf(folder).length === 0) return async () => {};
  const file = join(folder, `${randomUUID()}.json`);
  const release = () => withFileLock(folder, async () => tidy(folder, file));
  try {
    await withFileLock(folder, async () => {
      const wanted = guards.filter(needsLease);
      mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
      const paths = wanted.map(({ path }) => path);
      writeFileSync(file, JSON.stringify({ version: FORMAT, pid: process.pid, paths }), { mode: PRIVATE_FILE });
      for (const guard of wanted) create(guard);
      tidy(folder);
    });
  } catch (error) {
    await release().catch(() => {});
    throw error;
  }
  return release;
}

/** The mark alone is not enough, since a server can set the time of a file that it may write. */
function needsLease({ path, placeholder }: Guard): boolean {
  const stats = statsOf(path);
  if (!stats) return true;
  if (!isPlaceholder(stats) || !placeholder) return false;
  return placeholder === "folder" ? stats.isDirectory() : stats.isFile() && stats.size === placeholder.text.length;
}

function isMarkedFile(path: string): boolean {
  const stats = statsOf(path);
  return stats?.isFile() === true && isPlaceholder(stats);
}

/** One path that cannot be tidied must not keep other servers from starting. */
function ifPossible(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
  }
}

function create({ path, placeholder = "folder" }: Guard): void {
  try {
    if (placeholder === "folder") mkdirSync(path, { mode: PRIVATE_FOLDER });
    else writeFileSync(path, placeholder.text, { flag: "wx" });
    lutimesSync(path, PLACEHOLDER_TIME, PLACEHOLDER_TIME);
  } catch (error) {
    // What we may not create, the server may not either.
    if (!["EEXIST", "EROFS", "EACCES", "EPERM"].includes(systemCode(error) ?? "")) throw error;
  }
}

function tidy(folder: string, ended?: string): void {
  const leases = childrenOf(folder).flatMap(({ name }) => leaseAt(join(folder, name)));
  const over = leases.filter(({ file, pid }) => file === ended || !isRunning(pid));
  const held = new Set(leases.flatMap((lease) => (over.includes(lease) ? [] : lease.paths)));
  for (const path of new Set(over.flatMap(({ paths }) => paths))) {
    const stats = statsOf(path);
    if (!held.has(path) && stats && isPlaceholder(stats))
      ifPossible(() => (stats.isDirectory() ? rmdirSync : rmSync)(path));
  }
  // The worktrees of a repository share one list.
  const lists = new Map<string, string[]>();
  for (const path of new Set(leases.flatMap(({ paths }) => paths))) {
    const repository = repositoryOf(dirname(path));
    if (!repository) continue;
    const isListed = held.has(path) && isMarkedFile(path) && !holds(join(repository.root, ".git"), path);
    lists.set(repository.git, [
      ...(lists.get(repository.git) ?? []),
      ...(isListed ? [relative(repository.root, path)] : []),
    ]);
  }
  for (const [git, paths] of lists) ifPossible(() => excludeFromGit(git, paths));
  for (const { file } of over) rmSync(file);
}

function leaseAt(file: string): Lease[] {
  const stored = parseJson(readFileSync(file, "utf8"));
  if (!isObject(stored)) return [{ file, pid: Number.NaN, paths: [] }];
  const { version, pid, paths } = stored;
  return version === FORMAT && Array.isArray(paths) ? [{ file, pid: Number(pid), paths: paths.map(String) }] : [];
}

/** `git` is the folder that all of its worktrees share. */
function repositoryOf(folder: string): { root: string; git: string } | undefined {
  for (const root of [folder, ...parentsOf(folder)]) {
    const git = join(root, ".git");
    const stats = statsOf(git);
    if (stats?.isDirectory() && statsOf(join(git, "HEAD"))) return { root, git };
    const [, common] =
      (stats?.isFile() &&
        stats.size < 4096 &&
        /^gitdir: (.*?)(?:\/worktrees\/[^/\n]+)?$/m.exec(readFileSync(git, "utf8"))) ||
      [];
    if (common) return { root, git: resolve(root, common) };
  }
  return undefined;
}

/** So that `git add -A` does not commit them. A server may have made this repository, so no link is followed. */
function excludeFromGit(git: string, paths: string[]): void {
  const file = join(git, "info", "exclude");
  if (![dirname(file), dirname(dirname(file))].every((one) => statsOf(one)?.isDirectory()) || !statsOf(file)?.isFile())
    return;
  const before = readFileSync(file, "latin1");
  const [start, end] = [before.indexOf(BEGIN), before.indexOf(END)];
  const rest = start >= 0 && end > start ? before.slice(0, start) + before.slice(end + END.length) : before;
  const lines = paths.map((path) => `/${path.replace(/[\\*?[]/g, "\\$&").replaceAll("\n", "?")}\n`);
  const after = (lines.length > 0 ? Buffer.from(BEGIN + lines.join("") + END).toString("latin1") : "") + rest;
  if (after !== before) writeFileSync(file, after, "latin1");
}
