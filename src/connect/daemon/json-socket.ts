import type { Socket } from "node:net";
import { writeCorked } from "../../base/corked.js";
import { parseJson } from "../../base/json.js";
import { lineSplitter } from "../../base/lines.js";

/** One JSON value a line, in both directions. */
export class JsonSocket<Incoming, Outgoing> {
  /** Takes each line from now on, as it came. */
  onLine: ((line: string) => void) | undefined;
  private readonly arrived: Incoming[] = [];
  private wake: (() => void) | undefined;
  private isClosed = false;

  constructor(readonly socket: Socket) {
    const receive = (line: string) => {
      if (this.onLine) return this.onLine(line);
      const message = parseJson(line);
      if (message === undefined) socket.destroy();
      else this.arrived.push(message as Incoming);
      this.wake?.();
    };
    socket.on(
      "data",
      lineSplitter(Number.POSITIVE_INFINITY, receive, () => {}),
    );
    // Every error is followed by a close.
    socket.on("error", () => {});
    socket.on("close", () => {
      this.isClosed = true;
      this.wake?.();
    });
  }

  send(message: Outgoing): void {
    if (this.socket.writable) writeCorked(this.socket, `${JSON.stringify(message)}\n`);
  }

  /** Undefined once the other end has gone. */
  async next(): Promise<Incoming | undefined> {
    while (this.arrived.length === 0 && !this.isClosed) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    return this.arrived.shift();
  }
}
