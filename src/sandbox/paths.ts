import { accessSync, constants, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, resolve } from "node:path";

export interface Link {
  path: string;
  target: string;
}

export interface Followed {
  /** With every link followed. Its end need not exist. */
  real: string;
  /** The links on the way. */
  links: Link[];
}

const MOST_LINKS = 40;

/** `lookUp` may remember its answers, for many paths that share their folders. */
export function followPath(path: string, lookUp = statsOf): Followed {
  const links: Link[] = [];
  const rest = path.split("/").reverse();
  let real = "/";
  while (rest.length > 0) {
    const name = rest.pop() ?? "";
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(real) : `${real === "/" ? "" : real}/${name}`;
    if (links.length < MOST_LINKS && lookUp(next)?.isSymbolicLink()) {
      const target = readlinkSync(next);
      links.push({ path: next, target });
      rest.push(...target.split("/").reverse());
      if (isAbsolute(target)) real = "/";
    } else real = next;
  }
  return { real, links };
}

/** Of a link itself. Undefined for what is absent or cannot be seen. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function childrenOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The path's parents, innermost first. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) parents.push(path.slice(0, end));
  return path === "/" ? [] : parents.concat("/");
}

export function findProgram(name: string, searchPath: string, cwd: string): string | undefined {
  const folders = name.includes("/") ? ["."] : searchPath.split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isRunnable);
}

export function isRunnable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
