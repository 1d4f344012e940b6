import { HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { inheritedEnvironment } from "../connect/environment.js";
import { runShell } from "../connect/shell.js";
import { isExact, isPackageName, type PackageType } from "./pins.js";

/** Neither runs any of the package's code, as building it from source would. */
const QUESTIONS: Partial<Record<PackageType, (name: string) => string>> = {
  npm: (name) => `npm view ${name}@latest version --json=false --fetch-retries=0 --update-notifier=false`,
  pypi: (name) =>
    `echo ${name} | uv pip compile - --no-deps --no-build --no-header --no-annotate --no-python-downloads --quiet`,
};

/** Asks npm or uv, so that the user's own settings apply. In the home folder, so that a project's do not. */
export async function newestVersion(
  { type, name }: { type: PackageType; name: string },
  { env, home }: Places,
  options: { limitMs: number; signal: AbortSignal },
): Promise<string> {
  const question = isPackageName(type, name) ? QUESTIONS[type]?.(name) : undefined;
  if (!question) throw new HostError("usage", `Only the MCP registry can name a newer version of ${name}.`);
  const { passed } = inheritedEnvironment(env, { command: [] });
  const { stdout, stderr, failure } = await runShell(question, { cwd: home, env: passed, ...options });
  const version = stdout.trim().replace(/^[\w.-]+==/, "");
  if (!failure && isExact({ type, version })) return version;
  const asked = type === "npm" ? "npm" : "uv";
  throw new HostError("unreachable", `Asked for the newest ${name}, ${asked} ${failure ?? "gave no version"}.`, {
    stderr: stderr.trim().slice(0, 1000) || undefined,
  });
}

/** By the rules that npm, PyPI and NuGet share. Undefined when either does not start with a number. */
export function isNewer(version: string, than: string): boolean | undefined {
  const [a, b] = [partsOf(version), partsOf(than)];
  if (!a || !b) return undefined;
  const length = Math.max(a.release.length, b.release.length);
  const steps = Array.from({ length }, (_, at) => (a.release[at] ?? 0) - (b.release[at] ?? 0));
  const order = [a.epoch - b.epoch, ...steps, a.stage - b.stage].find((step) => step !== 0);
  return (order ?? a.suffix.localeCompare(b.suffix, "en", { numeric: true })) > 0;
}

function partsOf(version: string) {
  const [, epoch = "0", release, suffix = ""] = /^v?(?:(\d+)!)?(\d+(?:\.\d+)+|\d+$)([^+@]*)/.exec(version) ?? [];
  if (release === undefined) return undefined;
  const stage = suffix === "" ? 0 : /^\.?post/.test(suffix) ? 1 : /^\.?dev/.test(suffix) ? -2 : -1;
  return { epoch: Number(epoch), release: release.split(".").map(Number), stage, suffix };
}
