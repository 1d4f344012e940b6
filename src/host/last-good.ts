import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HostError } from "../base/errors.js";
import { readText, stampOf } from "../base/files.js";
import { isObject } from "../base/json.js";
import { describeProblem, loadConfig } from "../config/load.js";
import { type Config, definitionOf, isAdministrators, type Problem } from "../config/model.js";
import { Readings } from "../config/readings.js";
import { agentProblem } from "../permission/policy.js";
import { Snapshot } from "./snapshot.js";

/** An editor may empty or remove a file before it fills it. A file that has stood this long is as it was meant. */
export const SETTLE_MS = 400;
/** A writer is seldom in mid-write for long. The wait is odd, so that it does not keep step with a timer. */
const RETRY_MS = 17;
const MOST_RETRIES = 4;

/** Takes snapshots in which a file that is broken, or is being written, has its last good content. */
export class LastGood {
  /** What is wrong with the files whose edits the last snapshot left out. */
  errors: HostError[] = [];
  /** The last snapshot left out a file that may be in mid-write, so another is due. */
  isProvisional = false;
  /** The paths that the last snapshot looked at, those that it left out included. */
  paths: string[] = [];
  private readonly seen = new Map<string, { stamp: string; at: number }>();

  async after(previous: Snapshot): Promise<Snapshot> {
    for (let retries = 0; ; retries++) {
      const snapshot = await this.take(previous);
      if (!this.isProvisional || retries === MOST_RETRIES) return snapshot;
      await sleep(RETRY_MS);
    }
  }

  private async take(previous: Snapshot): Promise<Snapshot> {
    const { places, options } = previous;
    const before = previous.readings.byPath;
    const startedAt = performance.now();
    const stamps = new Map([...before.keys()].map((path) => [path, this.observe(path).stamp]));
    const isSettled = (path: string) => startedAt - this.observe(path).at >= SETTLE_MS;
    const errors: HostError[] = [];
    const held = new Set<string>();
    let readings = new Readings();
    let isProvisional = false;
    const named = options.configFile && resolve(places.cwd, options.configFile);
    if (named && stampOf(named) === "") {
      readings = new Readings([[named, before.get(named)]]);
      errors.push(new HostError("config", `There is no config file at ${named}.`));
    }
    // Every pass holds one more file, and reads no other again.
    for (;;) {
      const config = await loadConfig(places, options, readings);
      const next = new Snapshot(places, config, options, readings, previous);
      const now = readings.byPath;
      const faults = faultsOf(previous, next, held).filter(({ path }) => !held.has(path));
      const partial = [...before.keys()].filter(
        (path) =>
          !held.has(path) &&
          !isSettled(path) &&
          mayBePartial(path, before.get(path), now.get(path), () => stampOf(path) === stamps.get(path)),
      );
      for (const { path, error } of faults) {
        if (isSettled(path)) errors.push(error);
        else isProvisional = true;
      }
      isProvisional ||= partial.length > 0;
      const paths = [...faults.map(({ path }) => path), ...partial];
      if (paths.length === 0) {
        Object.assign(this, { errors, isProvisional, paths: [...now.keys()] });
        return next;
      }
      for (const path of paths) held.add(path);
      // A managed file with no last good content stays broken, and so blocks every server.
      const hasStandIn = (path: string) =>
        before.get(path) !== undefined ||
        !config.layers.some((layer) => layer.file === path && isAdministrators(layer));
      readings = new Readings([
        ...now,
        ...paths.filter(hasStandIn).map((path): [string, unknown] => [path, before.get(path)]),
      ]);
    }
  }

  /** The file's stamp, and since when it has had it. */
  private observe(path: string): { stamp: string; at: number } {
    const stamp = stampOf(path);
    const known = this.seen.get(path);
    const seen = known?.stamp === stamp ? known : { stamp, at: performance.now() };
    this.seen.set(path, seen);
    return seen;
  }
}

/** Whether what was read could be the start of a file, which lacks the rules that follow. */
function mayBePartial(path: string, before: unknown, now: unknown, isAsRead: () => boolean): boolean {
  if (before === undefined) return false;
  if (now === undefined) return true;
  if (typeof before === "string" && typeof now === "string") return now !== before && before.startsWith(now);
  if (!isObject(before) || !isObject(now) || !isObject(now.value)) return false;
  const [old, current] = [JSON.stringify(before.value), JSON.stringify(now.value)];
  if (old === current) return false;
  // The start of a TOML file is sound TOML. The start of a JSON file is sound only while it holds nothing.
  if (/\.toml$/i.test(path)) return current.length < old.length;
  return current === "{}" && !(holdsObject(path) && isAsRead());
}

function holdsObject(path: string): boolean {
  try {
    return (readText(path) ?? "").trimEnd().endsWith("}");
  } catch {
    return false;
  }
}

/** The files that an edit has broken. */
function faultsOf(previous: Snapshot, next: Snapshot, held: Set<string>): { path: string; error: HostError }[] {
  const errorOf = (problem: Problem) => ({
    path: problem.file,
    error: new HostError("config", describeProblem(problem, next.places), {
      at: { file: problem.file, line: problem.line },
    }),
  });
  const skipped = new Set(
    previous.config.problems.flatMap(({ file, severity }) => (severity === "skipped" ? file : [])),
  );
  const ofFiles = next.config.problems.filter(
    ({ file, severity }) => !held.has(file) && (severity === "fatal" || (severity === "skipped" && !skipped.has(file))),
  );
  const sound = new Set(previous.config.servers.filter(definitionOf).map(({ name }) => name));
  const broken = next.config.servers.filter((entry) => entry.enabled && sound.has(entry.name) && !definitionOf(entry));
  const names = broken.map(({ name }) => name);
  // The file's other edits may tighten. If there are any it applies, and the broken entry costs only its own server.
  const ofEntries = broken
    .flatMap(({ definition }) => ("severity" in definition ? definition : []))
    .filter(({ file }) => contentBesides(previous.config, file, names) === contentBesides(next.config, file, names));
  // A broken file also takes its servers and agents from the others, which are not at fault for that.
  if (ofFiles.length > 0) return ofFiles.map(errorOf);
  return [...ofEntries.map(errorOf), ...agentFaults(previous.config, next), ...next.brokenState()];
}

/** What a file says, apart from these entries and from where each thing stands. */
function contentBesides({ layers }: Config, path: string, names: string[]): string {
  const content = layers
    .filter(({ file }) => file === path)
    .map(({ entries, problems: _problems, ...rest }) => [
      entries.flatMap(({ name, fields }) => (names.includes(name) ? [] : [name, fields])),
      JSON.stringify(rest, (key, value: unknown) => (key === "line" ? undefined : value)),
    ]);
  return JSON.stringify(content);
}

/** The agent in use must outlive an edit, so the files whose agents changed are held. */
function agentFaults(previous: Config, { config, options }: Snapshot): { path: string; error: HostError }[] {
  const error = agentProblem(config.layers, options.agent);
  if (!error) return [];
  const agentsIn = ({ layers }: Config, path: string) =>
    JSON.stringify(
      layers
        .filter(({ file }) => file === path)
        .flatMap(({ agents, defaultAgent }) => [
          ...agents.map(({ name, disabled }) => [name, disabled]),
          ...(defaultAgent ? [defaultAgent.name] : []),
        ]),
    );
  const files = new Set([...previous.layers, ...config.layers].map(({ file }) => file));
  return [...files]
    .filter((path) => agentsIn(previous, path) !== agentsIn(config, path))
    .map((path) => ({ path, error }));
}
