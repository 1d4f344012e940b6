import type { HostError } from "../base/errors.js";
import type { Timeouts } from "../config/schema.js";
import { timedOut } from "./failures.js";

/** A call's two time limits: one on silence, which waits while a person is being asked, and one in any case. */
export class CallClock {
  private questions = 0;
  private readonly idleTimer: NodeJS.Timeout;
  private readonly capTimer: NodeJS.Timeout;

  constructor({ idle, execution }: Required<Timeouts>, onExpiry: (error: HostError, setting: keyof Timeouts) => void) {
    const expire = (what: string, ms: number, setting: keyof Timeouts) =>
      onExpiry(timedOut(what, ms, setting), setting);
    const onQuiet = () => (this.questions > 0 ? this.progress() : expire("no answer or progress for", idle, "idle"));
    this.idleTimer = setTimeout(onQuiet, idle);
    this.capTimer = setTimeout(expire, execution, "still running after", execution, "execution");
  }

  progress(): void {
    this.idleTimer.refresh();
  }

  async waitFor<T>(answer: Promise<T>): Promise<T> {
    this.questions++;
    try {
      return await answer;
    } finally {
      this.questions--;
      this.progress();
    }
  }

  /** For a task, which its caller follows and can cancel. */
  liftCap(): void {
    clearTimeout(this.capTimer);
  }

  stop(): void {
    clearTimeout(this.idleTimer);
    clearTimeout(this.capTimer);
  }
}
