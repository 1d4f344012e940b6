import { cancelled } from "./errors.js";
import type { Signal } from "./signal.js";

/** Settles as `work` does, or with `fallback()` after `ms`. The work itself goes on. */
export function within<T, F>(ms: number, work: Promise<T>, fallback: () => F): Promise<T | F> {
  let timer: NodeJS.Timeout;
  const expiry = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return Promise.race([work, expiry.then(fallback)]).finally(() => clearTimeout(timer));
}

/** Stops waiting for `work` when the signal aborts. The work itself goes on, since others may share it. */
export function unlessAborted<T>(work: Promise<T>, signal: Signal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(cancelled());
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort);
    const leave = () => signal.removeEventListener("abort", abort);
    work.then(resolve, reject).then(leave);
  });
}
