import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ancestors } from "./places.js";

/** The main checkout, when the folder is in a linked git worktree. */
export function mainCheckoutOf(folder: string): string | undefined {
  const link = ancestors(folder)
    .map((parent) => join(parent, ".git"))
    .find((path) => existsSync(path));
  const named = (file: string) => {
    if (!statSync(file).isFile()) return "";
    const path = readFileSync(file, "utf8").replace(/^gitdir:/, "");
    return realpathSync.native(resolve(dirname(file), path.trim()));
  };
  try {
    const own = link && named(link);
    // A download can bring a .git file that names any repository, but cannot make that one name it back.
    if (!own || named(join(own, "gitdir")) !== link) return undefined;
    const common = named(join(own, "commondir"));
    return basename(common) === ".git" ? dirname(common) : undefined;
  } catch {
    return undefined;
  }
}
