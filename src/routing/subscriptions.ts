import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../base/waiting.js";
import type { Connection } from "../connect/connection.js";
import { qualified, type ResourceLocation } from "./resources.js";
import type { Servers } from "./servers.js";

const RESUBSCRIBE_MS = 2000;

type Listener = () => void;

interface Following {
  ended: Promise<unknown>;
}

interface Followed {
  listeners: Set<Listener>;
  stop: AbortController;
  /** Settles as the first request to the server does, for everyone who subscribes meanwhile. */
  ready: Promise<unknown>;
}

/** Callers' subscriptions to resources. Each resource is followed once at its server, and again after a restart. */
export class Subscriptions {
  private readonly followed = new Map<string, Followed>();

  constructor(private readonly servers: Servers) {}

  /** The subscription lasts until `signal` aborts. */
  async add(located: ResourceLocation, onUpdate: Listener, signal: AbortSignal): Promise<void> {
    const key = qualified(located);
    const followed = this.followed.get(key) ?? this.follow(located);
    const listener = () => onUpdate();
    this.followed.set(key, followed);
    followed.listeners.add(listener);
    const remove = () => {
      if (!followed.listeners.delete(listener) || followed.listeners.size > 0) return;
      this.followed.delete(key);
      followed.stop.abort();
    };
    signal.addEventListener("abort", remove, { once: true });
    await unlessAborted(followed.ready, signal).catch((error: unknown) => {
      remove();
      throw error;
    });
  }

  private follow({ server, uri }: ResourceLocation): Followed {
    const listeners = new Set<Listener>();
    const stop = new AbortController();
    const notify = () => {
      for (const listener of listeners) listener();
    };
    const open = () =>
      this.servers.use(server, (connection, { catalog }) => subscribe(connection, uri, catalog, notify, stop.signal));
    return { listeners, stop, ready: open().then((first) => void keepOpen(first, open, stop.signal)) };
  }
}

async function keepOpen(first: Following, open: () => Promise<Following>, signal: AbortSignal): Promise<void> {
  for (let current: Following | undefined = first; ; current = await open().catch(() => undefined)) {
    await current?.ended;
    await sleep(RESUBSCRIBE_MS, undefined, { ref: false });
    if (signal.aborted) return;
  }
}

async function subscribe(
  connection: Connection,
  uri: string,
  limitMs: number,
  notify: Listener,
  signal: AbortSignal,
): Promise<Following> {
  const { server, events } = connection;
  if (!server.capabilities.resources?.subscribe)
    return { ended: signal.aborted ? Promise.resolve() : once(signal, "abort") };
  const request = (method: string) =>
    connection.send(method, { uri }, "subscribing", { signal: AbortSignal.timeout(limitMs) });
  const stream = connection.isModern
    ? await connection.listen({ resourceSubscriptions: [uri] }, limitMs)
    : void (await request("resources/subscribe"));
  const onUpdate = (updated: string) => updated === uri && notify();
  events.on("resourceUpdated", onUpdate);
  const ended = Promise.race([once(events, "closed", { signal }), ...(stream ? [stream.closed] : [])])
    .catch(() => {})
    .then(async () => {
      events.off("resourceUpdated", onUpdate);
      if (stream) stream.close();
      else if (connection.isOpen) await request("resources/unsubscribe").catch(() => {});
    });
  return { ended };
}
