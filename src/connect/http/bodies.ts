import { createParser, type EventSourceMessage } from "eventsource-parser";
import { LIMITS } from "../../base/limits.js";
import { messageTooLong, StatusError } from "../failures.js";

/** What an event stream has said about how to resume it. */
export interface Resumption {
  lastEventId?: string;
  retryMs?: number;
}

const LONGEST_ERROR_BYTES = 1024 * 1024;

export function isEventStream(response: Response): boolean {
  return /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
}

export async function readBody(response: Response, limit: number = LIMITS.messageBytes): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body ?? []) {
    length += chunk.length;
    if (length > limit) throw messageTooLong();
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks, length));
}

export async function statusError(response: Response): Promise<StatusError> {
  return new StatusError(response.status, await readBody(response, LONGEST_ERROR_BYTES).catch(() => ""));
}

export async function discard(response: Response): Promise<void> {
  await response.body?.cancel().catch(() => {});
}

/** Resolves when the stream ends, and rejects when it breaks. */
export async function readEvents(
  response: Response,
  onEvent: (event: EventSourceMessage) => void,
  resumption: Resumption = {},
): Promise<void> {
  const decoder = new TextDecoder();
  const parser = createParser({
    maxBufferSize: LIMITS.messageBytes,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw messageTooLong();
    },
    onRetry(ms) {
      resumption.retryMs = ms;
    },
    onEvent(event) {
      if (event.id) resumption.lastEventId = event.id;
      onEvent(event);
    },
  });
  for await (const chunk of response.body ?? []) parser.feed(decoder.decode(chunk, { stream: true }));
  // Some servers leave out the last blank line. A stream that can be resumed sends that event again instead.
  if (resumption.lastEventId === undefined) parser.feed("\n\n");
}
