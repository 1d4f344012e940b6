import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Places, resolvePath } from "../../base/places.js";
import { Readings } from "../readings.js";
import { type HostFile, inProject, managed, peekAt, systemFolder, user, withFilesIn, withRules } from "./host-file.js";

export function geminiFiles(places: Places, readings = new Readings()): HostFile[] {
  const { env, cwd } = places;
  const home = env.GEMINI_CLI_HOME || places.home;
  const system = systemFolder("gemini-cli", "GeminiCli", "C:\\ProgramData\\gemini-cli");
  // A user can set these variables, so they may add a file, but never move the administrator's.
  const named = (path: string | undefined) => (path ? [{ ...user(cwd, path), isReadOnly: true }] : []);
  const moved = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH;
  const settings = [
    { ...user(system, "system-defaults.json"), isReadOnly: true },
    ...named(env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || (moved && join(dirname(moved), "system-defaults.json"))),
    user(home, ".gemini/settings.json"),
    ...inProject(places, ".gemini/settings.json"),
    ...named(moved),
    managed(system, "settings.json"),
  ]
    .filter(({ path }, at, all) => all.findLastIndex((other) => other.path === path) === at)
    .map(withRules);

  const policies = (place: HostFile): HostFile[] =>
    place.path.endsWith(".toml") && !(existsSync(place.path) && statSync(place.path).isDirectory())
      ? [{ ...withRules(place), holdsServers: false }]
      : withFilesIn(place, /\.toml$/, readings);
  const namedPolicies = (key: string, kind: HostFile["kind"]) =>
    settings.flatMap(({ path, scope, isReadOnly }) =>
      [peekAt(path, readings)?.[key]]
        .flat()
        .filter((place) => typeof place === "string")
        .flatMap((place) => policies({ path: resolvePath(place, cwd, home), scope, isReadOnly, kind, isFound: true })),
    );
  return [
    ...settings,
    { ...withRules(user(home, ".gemini/mcp-server-enablement.json")), holdsServers: false },
    ...policies({ ...user(home, ".gemini/policies"), kind: "policy" }),
    ...namedPolicies("policyPaths", "policy"),
    ...policies({ ...managed(system, "policies"), kind: "adminPolicy" }),
    ...namedPolicies("adminPolicyPaths", "adminPolicy"),
  ];
}
