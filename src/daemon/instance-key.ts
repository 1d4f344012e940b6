import { fingerprint } from "../base/json.js";
import type { LocalLaunch } from "../connect/launch.js";

/** Equal for two launches of a shared server exactly when one process may serve both. */
export function instanceKey(launch: LocalLaunch): string {
  const { timeouts, withheld, expectations, secrets, guessed, target, client, shared, neighbours, ...rest } = launch;
  return fingerprint({ ...rest, env: variablesOf(launch) });
}

/** What keeps two launches of one server apart, without any value, which might be a secret. */
export function differenceOf(one: LocalLaunch, other: LocalLaunch): string {
  const [ours, theirs] = [variablesOf(one), variablesOf(other)];
  const names = Object.keys({ ...ours, ...theirs }).filter((name) => ours[name] !== theirs[name]);
  const commandOf = ({ program, args }: LocalLaunch) => JSON.stringify([program, args]);
  const parts = [
    ...(one.cwd === other.cwd ? [] : ["folder"]),
    ...(commandOf(one) === commandOf(other) ? [] : ["command"]),
    ...(names.length > 5 ? [...names.slice(0, 5), "other variables"] : names),
  ];
  return parts.join(", ") || "settings";
}

function variablesOf({ env, shared }: LocalLaunch): Record<string, string | undefined> {
  return shared ? Object.fromEntries(shared.variables.map((name) => [name, env[name]])) : env;
}
