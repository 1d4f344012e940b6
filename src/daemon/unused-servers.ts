import { HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { isShared, launchKey } from "../connect/launch.js";
import { Snapshot, type SnapshotOptions } from "../host/snapshot.js";
import type { ServerLink } from "../pool/link.js";
import type { Pool } from "../pool/pool.js";
import { differenceOf } from "./instance-key.js";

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

  /** Lets go at once of one server's links that an edit has left behind. */
  async dropOutdated(name: string): Promise<void> {
    const outdated = await this.outdated(this.pool.links.filter(({ launch }) => launch.name === name));
    this.pool.drop((link) => outdated.includes(link));
  }

  /** What to tell the command for which `link` is starting, if its server runs here already and will go on. */
  async secondInstanceNotice(link: ServerLink): Promise<string | undefined> {
    const { launch } = link;
    if (launch.type !== "local" || isShared(launch)) return undefined;
    const others = this.pool.links.filter(
      (other) => other !== link && other.launch.name === launch.name && other.isOpen,
    );
    const outdated = await this.outdated(others);
    const first = others.find((other) => !outdated.includes(other))?.launch;
    if (first?.type !== "local") return undefined;
    return `The daemon starts a second instance of "${launch.name}", because the running one differs from yours in: ${differenceOf(launch, first)}. To have one for the project, add "shared": true to its entry.`;
  }

  private async outdated(links: ServerLink[]): Promise<ServerLink[]> {
    let left = links;
    for (const user of [...this.users]) {
      if (left.length === 0) break;
      const keys = await reachable(user);
      left = keys ? left.filter(({ launch }) => !keys.includes(launchKey(launch))) : [];
    }
    return left;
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
