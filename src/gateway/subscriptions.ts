import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "../connect/connection.js";
import type { Host } from "../host/host.js";
import { type Located, qualified } from "../host/resources.js";

const RESUBSCRIBE_MS = 2000;

type Listener = () => void;

interface Following {
  ended: Promise<unknown>;
}

/** Clients' subscriptions to resources. Each resource is followed once at its server, and again after a restart. */
export class Subscriptions {
  private readonly followed = new Map<string, { listeners: Set<Listener>; stop: AbortController }>();

  constructor(private readonly host: Host) {}

  /** Gives the function that ends the subscription. */
  async add(located: Located, listener: Listener): Promise<() => void> {
    const key = qualified(located);
    const known = this.followed.get(key);
    const { listeners, stop } = known ?? { listeners: new Set<Listener>(), stop: new AbortController() };
    this.followed.set(key, { listeners, stop });
    listeners.add(listener);
    const remove = () => {
      if (!listeners.delete(listener) || listeners.size > 0) return;
      this.followed.delete(key);
      stop.abort();
    };
    const notify = () => {
      for (const each of listeners) each();
    };
    const open = () =>
      this.host.use(located.server, (connection) => follow(connection, located.uri, notify, stop.signal));
    try {
      if (!known) void keepOpen(await open(), open, stop.signal);
    } catch (error) {
      remove();
      throw error;
    }
    return remove;
  }
}

async function keepOpen(first: Following, open: () => Promise<Following>, signal: AbortSignal): Promise<void> {
  for (let current: Following | undefined = first; ; current = await open().catch(() => undefined)) {
    await current?.ended;
    await sleep(RESUBSCRIBE_MS, undefined, { ref: false });
    if (signal.aborted) return;
  }
}

async function follow(connection: Connection, uri: string, notify: Listener, signal: AbortSignal): Promise<Following> {
  const { server, events, launch } = connection;
  if (!server.capabilities.resources?.subscribe) return { ended: once(signal, "abort") };
  const request = (method: string) =>
    connection.send(method, { uri }, "subscribing", { signal: AbortSignal.timeout(launch.timeouts.catalog) });
  const stream = connection.isModern
    ? await connection.listen({ resourceSubscriptions: [uri] })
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
