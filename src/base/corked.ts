import type { Writable } from "node:stream";

/** Writes that are made in one tick leave in one system call. */
export function writeCorked(stream: Writable, text: string, onWritten?: (error?: Error | null) => void): void {
  if (stream.writableCorked === 0) {
    stream.cork();
    process.nextTick(uncork, stream);
  }
  stream.write(text, onWritten);
}

function uncork(stream: Writable): void {
  stream.uncork();
}
