import { HostError, messageOf } from "../base/errors.js";
import type { Confined, Job } from "./job.js";

export interface ConfinedProcess extends Confined {
  /** Undoes all that was set up for it. Call it once the process has ended. */
  release(): Promise<void>;
}

/** Starts the job confined, or not at all. */
export async function startConfined(job: Omit<Job, "onEnd">): Promise<ConfinedProcess> {
  const cleanUps: (() => unknown)[] = [];
  const release = async () => {
    for (const cleanUp of cleanUps.splice(0).reverse())
      await Promise.resolve()
        .then(cleanUp)
        .catch(() => {});
  };
  try {
    const start =
      process.platform === "darwin"
        ? (await import("./seatbelt.js")).startInSeatbelt
        : (await import("./bubblewrap.js")).startInBubblewrap;
    return Object.assign(await start({ ...job, onEnd: (cleanUp) => cleanUps.push(cleanUp) }), { release });
  } catch (cause) {
    await release();
    throw cause instanceof HostError
      ? cause
      : new HostError("unreachable", `No sandbox can be made. ${messageOf(cause)}`, { cause });
  }
}
