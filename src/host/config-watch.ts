import { setTimeout as sleep } from "node:timers/promises";
import { HostError } from "../base/errors.js";
import { stampOf } from "../base/files.js";
import { describeProblem } from "../config/load.js";
import { definitionOf } from "../config/model.js";
import type { Snapshot } from "./snapshot.js";

/** An editor may empty a file before it fills it, and an empty config has no rules. */
const SETTLE_MS = 100;
/** A broken file may be one that the last good config did not have, and that is therefore not watched. */
const BROKEN_RETRY_MS = 2000;

/** Notices edits by comparing file stamps, which also works for files that do not exist yet and on network disks. */
export class ConfigWatch {
  private stamps = new Map<string, string>();
  private inUse: string;
  private retryAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly host: { snapshot: Snapshot; reload(isWanted: (next: Snapshot) => boolean): Promise<void> },
  ) {
    this.inUse = this.digest(host.snapshot);
  }

  /** Reloads the host if an edit has changed anything, and says whether it did. A broken edit throws. */
  async reloadIfEdited(): Promise<boolean> {
    if (!this.hasChanged() && performance.now() < this.retryAt) return false;
    do {
      this.stamps = new Map([...this.stamps.keys()].map((path) => [path, stampOf(path)]));
      await sleep(SETTLE_MS);
    } while (this.hasChanged());
    // Other hosts rewrite their files all the time, mostly for reasons of their own.
    return this.reload({ evenIfSame: false });
  }

  async reload({ evenIfSame = true } = {}): Promise<boolean> {
    const current = this.host.snapshot;
    this.retryAt = performance.now() + BROKEN_RETRY_MS;
    await this.host.reload((next) => {
      assertNoWorse(current, next);
      const [before, after] = [this.inUse, this.digest(next)];
      this.inUse = after;
      return evenIfSame || before !== after;
    });
    this.retryAt = Number.POSITIVE_INFINITY;
    return this.host.snapshot !== current;
  }

  private hasChanged(): boolean {
    for (const [path, stamp] of this.stamps) if (stampOf(path) !== stamp) return true;
    return false;
  }

  /** Watches what the snapshot came from, and gives a text that differs when the snapshot does. */
  private digest(snapshot: Snapshot): string {
    const { config, approvals, toolFiles } = snapshot;
    const others = [
      approvals.path,
      ...config.servers.flatMap((entry) => snapshot.lockPathsOf(entry)),
      ...toolFiles.folders,
      ...toolFiles.files.flatMap(({ path, code }) => (code instanceof Map ? [...code.keys()] : path)),
    ];
    for (const path of [...config.watched, ...others]) if (!this.stamps.has(path)) this.stamps.set(path, stampOf(path));
    return JSON.stringify([config.layers, others.map((path) => this.stamps.get(path))]);
  }
}

function assertNoWorse(current: Snapshot, next: Snapshot): void {
  const skipped = ({ config }: Snapshot) => config.problems.filter((problem) => problem.severity === "skipped");
  const broken = skipped(next).find(({ file }) => !skipped(current).some((problem) => problem.file === file));
  if (broken) throw new HostError("config", describeProblem(broken, next.places));
  const sound = new Set(current.config.servers.filter(definitionOf).map(({ name }) => name));
  for (const entry of next.config.servers) {
    const { name, enabled, definition } = entry;
    if (enabled && sound.has(name) && "severity" in definition)
      throw new HostError("config", describeProblem(definition, next.places));
    next.locked(entry);
  }
}
