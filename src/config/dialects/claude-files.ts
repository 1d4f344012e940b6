import { existsSync } from "node:fs";
import { join } from "node:path";
import { ancestors, type Places } from "../../base/places.js";
import { mainCheckoutOf } from "../../base/worktree.js";
import { Readings } from "../readings.js";
import { pluginFiles } from "./claude-plugins.js";
import { type HostFile, inProject, managed, systemFolder, user, withFilesIn, withRules } from "./host-file.js";

export function claudeCodeFiles(places: Places, readings = new Readings()): HostFile[] {
  const { env, home, project } = places;
  const own = env.CLAUDE_CONFIG_DIR || join(home, ".claude");
  const system = systemFolder("claude-code", "ClaudeCode", "C:\\Program Files\\ClaudeCode");
  const main = mainCheckoutOf(places.cwd);
  const settings = [
    ...[
      user(own, "settings.json"),
      ...inProject(places, ".claude/settings.json"),
      ...(main ? inProject({ ...places, cwd: main, project: main }, ".claude/settings.local.json") : []),
      ...inProject(places, ".claude/settings.local.json"),
      ...(project === home ? [user(home, ".claude/settings.local.json")] : []),
      managed(system, "managed-settings.json"),
    ].map((file) => ({ ...withRules(file), holdsServers: false })),
    ...withFilesIn(managed(system, "managed-settings.d"), /^[^.].*\.json$/, readings),
  ];
  // Claude Code does not stop at the repository's root.
  const above = ancestors(project)
    .slice(1)
    .reverse()
    .map((folder) => join(folder, ".mcp.json"))
    .filter((path) => readings.has(path) || existsSync(path))
    .map((path): HostFile => ({ path, scope: "project", folder: project, isReadOnly: true, isFound: true }));
  return [
    ...pluginFiles(join(own, "plugins"), settings, projectFolders(places, main), readings),
    user(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
    ...above,
    ...inProject(places, ".mcp.json"),
    withRules(managed(system, "managed-mcp.json")),
    ...settings,
  ];
}

/** What Claude Code may call this project, lowest priority first. On Windows it writes either kind of slash. */
export function projectFolders({ project, cwd }: Places, main = mainCheckoutOf(cwd)): string[] {
  return [...new Set([cwd, project, main ?? project].flatMap((folder) => [folder, folder.replaceAll("\\", "/")]))];
}
