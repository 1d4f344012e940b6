import { HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { launchKey } from "../connect/launch.js";
import { Snapshot, type SnapshotOptions } from "../host/snapshot.js";
import type { Pool } from "../pool/pool.js";

interface User {
  places: Places;
  options: SnapshotOptions;
  seenAt: number;
}

/**
 * Stops the servers that nobody could reach any more: their entry was edited, disabled or unapproved, or the shell
 * whose variables they hold has long been quiet. No answer depends on this, since each command reads its own config.
 */
export class UnusedServerSweeper {
  private users: User[] = [];

  constructor(
    private readonly pool: Pool,
    private readonly idleMs: number,
  ) {}

  note(places: Places, options: SnapshotOptions): void {
    const isSame = (user: User) => JSON.stringify([user.places, user.options]) === JSON.stringify([places, options]);
    const last = this.users[0];
    if (last && isSame(last)) this.users.shift();
    this.users.unshift({ places, options, seenAt: Date.now() });
  }

  async sweep(): Promise<void> {
    const judged = new Map(this.pool.links.map((link) => [launchKey(link.launch), link]));
    const users = this.users;
    const kept: User[] = [];
    for (const user of users.filter(({ seenAt }) => Date.now() - seenAt < this.idleMs)) {
      const keys = await reachable(user);
      // A config that is mid-edit says nothing about its servers.
      if (!keys) return;
      if (keys.filter((key) => judged.delete(key)).length > 0) kept.push(user);
    }
    this.users = this.users.filter((user) => kept.includes(user) || !users.includes(user));
    const unwanted = [...judged.values()];
    this.pool.drop((link) => unwanted.includes(link));
  }
}

async function reachable({ places, options }: User): Promise<string[] | undefined> {
  try {
    const snapshot = await Snapshot.take(places, options);
    return snapshot.config.servers.flatMap((entry) => {
      try {
        return launchKey(snapshot.launch(entry));
      } catch {
        return [];
      }
    });
  } catch (error) {
    return error instanceof HostError && error.code === "config" ? undefined : [];
  }
}
