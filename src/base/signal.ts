// A call through the gateway needs four signals. Node's own are slow to make and to listen to, above all on Node 20.

/** What we use of an AbortSignal. */
export interface Signal {
  readonly aborted: boolean;
  readonly reason: unknown;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

/** A signal that is its own controller. */
export class Cancellation implements Signal {
  aborted = false;
  reason: unknown;
  private listeners: (() => void)[] = [];

  abort(reason?: unknown): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    // A listener may remove one that has not been called yet.
    for (let listener = this.listeners.shift(); listener; listener = this.listeners.shift()) listener();
  }

  addEventListener(_type: "abort", listener: () => void): void {
    if (!this.aborted) this.listeners.push(listener);
  }

  removeEventListener(_type: "abort", listener: () => void): void {
    const at = this.listeners.lastIndexOf(listener);
    if (at === this.listeners.length - 1) this.listeners.pop();
    else if (at >= 0) this.listeners.splice(at, 1);
  }
}

/** For Node's functions, and for other people's code. */
export function asAbortSignal(signal: Signal): AbortSignal {
  if (signal instanceof AbortSignal) return signal;
  const controller = new AbortController();
  const abort = () => controller.abort(signal.reason);
  if (signal.aborted) abort();
  else signal.addEventListener("abort", abort);
  return controller.signal;
}
