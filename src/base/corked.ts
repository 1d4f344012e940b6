import type { Writable } from "node:stream";

/** Writes that are made in one tick leave in one system call. */
export function corkForTick(stream: Writable): void {
  if (stream.writableCorked > 0) return;
  stream.cork();
  process.nextTick(uncork, stream);
}

export function writeCorked(stream: Writable, text: string, onWritten?: (error?: Error | null) => void): void {
  corkForTick(stream);
  stream.write(text, onWritten);
}

function uncork(stream: Writable): void {
  stream.uncork();
}
