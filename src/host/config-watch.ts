import { setTimeout as sleep } from "node:timers/promises";
import { stampOf } from "../base/files.js";
import { LastGood, SETTLE_MS } from "./last-good.js";
import type { Snapshot } from "./snapshot.js";

/** A timer may fire a little early. */
const SPARE_MS = 5;

export interface Reloadable {
  readonly snapshot: Snapshot;
  /** Calls `Snapshot.take` with the options of the current snapshot, and uses the result if it is wanted. */
  reload(isWanted: (next: Snapshot) => boolean): Promise<void>;
}

/** Notices edits by comparing file stamps, which also works for files that do not exist yet and on network disks. */
export class ConfigWatch {
  private readonly lastGood = new LastGood();
  private stamps = new Map<string, string>();
  /** A file may have changed between its reading and its first stamp. */
  private isDue = true;

  constructor(private readonly host: Reloadable) {
    // The digest reads the lock files, which gives them a last good content too.
    digestOf(host.snapshot);
    host.snapshot.options.retake = () => this.lastGood.after(host.snapshot);
  }

  /** Applies every sound edit, and then throws if a file is broken. */
  async reloadIfEdited(): Promise<void> {
    if (!this.isDue && !this.hasChanged()) return;
    // Other hosts rewrite their files all the time, mostly for reasons of their own.
    await this.apply({ evenIfSame: false });
    this.assertSound();
  }

  /** As after an edit, whether or not there was one. It waits for a file that may be in mid-write. */
  async reload(): Promise<void> {
    await this.apply({ evenIfSame: true });
    if (this.lastGood.isProvisional) {
      await sleep(SETTLE_MS + SPARE_MS);
      await this.apply({ evenIfSame: false });
    }
    this.assertSound();
  }

  private async apply({ evenIfSame }: { evenIfSame: boolean }): Promise<void> {
    const stamps = new Map([...this.stamps.keys()].map((path) => [path, stampOf(path)]));
    this.isDue = true;
    await this.host.reload((next) => {
      const paths = [...watchedBy(next), ...this.lastGood.paths];
      this.isDue = this.lastGood.isProvisional || paths.some((path) => !stamps.has(path));
      this.stamps = new Map(paths.map((path) => [path, stamps.get(path) ?? stampOf(path)]));
      return evenIfSame || digestOf(next) !== digestOf(this.host.snapshot);
    });
  }

  private assertSound(): void {
    const { errors } = this.lastGood;
    if (errors[0]) throw errors[0].with({ message: [...new Set(errors.map(({ message }) => message))].join("\n") });
  }

  private hasChanged(): boolean {
    for (const [path, stamp] of this.stamps) if (stampOf(path) !== stamp) return true;
    return false;
  }
}

function watchedBy({ config, approvals, toolFiles }: Snapshot): string[] {
  return [
    ...config.watched,
    approvals.path,
    ...toolFiles.folders,
    ...toolFiles.files.flatMap(({ path, code }) => (code instanceof Map ? [...code.keys()] : path)),
  ];
}

const digests = new WeakMap<Snapshot, string>();

/** A text that differs when the snapshot does. It is kept, because approving changes a snapshot's approvals. */
function digestOf(snapshot: Snapshot): string {
  const { config, approvals, toolFiles } = snapshot;
  const spelt = (_key: string, value: unknown) => (value instanceof Map ? [...value] : value);
  const digest =
    digests.get(snapshot) ??
    JSON.stringify(
      [
        config.layers,
        config.startedByHost,
        approvals,
        snapshot.locks(),
        toolFiles.files.map(({ path, code }) => [path, code]),
      ],
      spelt,
    );
  digests.set(snapshot, digest);
  return digest;
}
