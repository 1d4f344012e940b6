import type { HostError } from "../base/errors.js";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;

/** A server's failures in a row, and when it may be tried again. The first retry is at once. */
export class Backoff {
  last: { error: HostError; at: number } | undefined;
  private failures = 0;

  get remainingMs(): number {
    if (!this.last || this.failures < 2) return 0;
    const pause = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (this.failures - 2));
    return Math.max(0, this.last.at + pause - performance.now());
  }

  fail(error: HostError): void {
    // Callers that fail together count once.
    if (this.remainingMs > 0) return;
    this.failures++;
    this.last = { error, at: performance.now() };
  }

  reset(): void {
    this.failures = 0;
    this.last = undefined;
  }
}
