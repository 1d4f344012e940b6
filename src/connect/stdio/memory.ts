import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { descendantsOf } from "./process-tree.js";

/** The resident bytes of a server and what it has started. Undefined where the system does not tell. */
export async function residentBytes(pid: number): Promise<number | undefined> {
  const sizes = await (process.platform === "linux" ? fromProc(pid) : fromPs(pid));
  return sizes.reduce((sum, kilobytes) => sum + kilobytes * 1024, 0) || undefined;
}

function fromProc(pid: number): Promise<number[]> {
  const sizeOf = async (member: number) => {
    const status = await readFile(`/proc/${member}/status`, "latin1").catch(() => "");
    return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0);
  };
  return Promise.all([pid, ...descendantsOf(pid)].map(sizeOf));
}

/** A server leads its own process group. */
async function fromPs(pid: number): Promise<number[]> {
  const { stdout } = await promisify(execFile)("ps", ["-A", "-o", "pgid=,rss="]).catch(() => ({ stdout: "" }));
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  return rows.flatMap(([group, kilobytes = 0]) => (group === pid ? kilobytes : []));
}
