import type { Progress } from "@modelcontextprotocol/client";

/** A server may count from the start in each round of a call. Its caller made one request, whose progress must rise. */
export class RisingProgress {
  private last: number | undefined;
  private offset = 0;
  private mayRestart = false;

  restart(): void {
    this.mayRestart = true;
  }

  next(sent: Progress): Progress {
    if (this.mayRestart && this.last !== undefined && sent.progress + this.offset <= this.last)
      this.offset = this.last + (sent.progress > 0 ? 0 : 1 - sent.progress);
    this.mayRestart = false;
    const { offset } = this;
    this.last = sent.progress + offset;
    return { ...sent, progress: this.last, ...(sent.total !== undefined && { total: sent.total + offset }) };
  }
}
