// While a confined server runs, empty files and folders hold the names that it must not create.
import { readdirSync, statSync } from "node:fs";

/** The time of last change that marks one. Any edit ends the mark, and makes the file the user's. */
export const PLACEHOLDER_TIME = new Date("2001-01-01T01:01:02Z");

export function isPlaceholder({ mtimeMs }: { mtimeMs: number }): boolean {
  return mtimeMs === PLACEHOLDER_TIME.getTime();
}

/** Whether it exists, and is no placeholder. */
export function isPresent(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    // A server can set the time of a folder that it may write.
    return stats !== undefined && (!isPlaceholder(stats) || (stats.isDirectory() && readdirSync(path).length > 0));
  } catch {
    return false;
  }
}
