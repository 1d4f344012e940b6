// The paths from which something outside the sandbox would run code, and our own, which a server may not even read.
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { readText } from "../base/files.js";
import { holds, type Places, resolvePath } from "../base/places.js";
import { otherHosts } from "../config/hosts.js";
import { childrenOf, parentsOf, statsOf } from "./paths.js";

export interface Guard {
  path: string;
  /** What stands in its place while it is absent: an empty folder, or a file with this text. Without it, nothing does. */
  placeholder?: "folder" | { text: string };
}

const words = (...lines: string[]) => lines.join(" ").split(" ");
const OPENCODE = { text: '{ "$schema": "https://opencode.ai/config.json" }\n' };
const EMPTY = { text: "" };
const NO_SETTINGS = { text: "{}\n" };
/** Bash reads only the first of its three that exists. */
const readsNext = (next: string) => ({ text: `[ ! -r ~/${next} ] || . ~/${next}\n` });

/** In any folder where an agent may be started. */
const PROJECT_FOLDERS = words(".claude .cursor .vscode .codex .gemini .opencode .zed .kiro .roo .amazonq .github");
const PROJECT_FILES: Record<string, { text: string }> = {
  ".mcp.json": { text: '{ "mcpServers": {} }\n' },
  "opencode.json": OPENCODE,
  "opencode.jsonc": OPENCODE,
  "mcpmoor.json": NO_SETTINGS,
  "mcpmoor.jsonc": NO_SETTINGS,
};
const HOME_FOLDERS = words(
  ".ssh bin .local/bin .codeium .cline .copilot .aws/amazonq .bashrc.d",
  ...words("fish git autostart systemd environment.d opencode zed Code Claude").map((name) => `.config/${name}`),
  ...(process.platform === "darwin" ? ["Library/LaunchAgents"] : []),
);
const HOME_FILES: Record<string, { text: string }> = {
  ...Object.fromEntries(
    words(
      ".bashrc .bash_aliases .bash_logout .profile .zshenv .zshrc .zprofile .zlogin .zlogout .gitconfig .npmrc",
    ).map((name) => [name, EMPTY]),
  ),
  ".bash_profile": readsNext(".bash_login"),
  ".bash_login": readsNext(".profile"),
  ".claude.json": NO_SETTINGS,
};
/** These do nothing, or need a yes, when they are new. */
const ONCE_PRESENT = words(
  "mcp.lock.json .env .envrc .husky .githooks .pre-commit-config.yaml .idea .xprofile .oh-my-zsh",
);
const WHEREVER_FOUND = new Set([
  ".git",
  ...PROJECT_FOLDERS,
  ...ONCE_PRESENT,
  ...Object.keys({ ...PROJECT_FILES, ...HOME_FILES }),
]);
/** Bounds on the search below a granted folder, which must not slow a start. */
const SEARCH = { depth: 3, folders: 400 };

/** `writable` are real paths. `configFiles` are those that this run obeys, present or not. */
export function guardsFor(writable: string[], places: Places, configFiles: string[]): Guard[] {
  const { home, project, cwd, env } = places;
  const folders = writable.filter((path) => statsOf(path)?.isDirectory());
  const isGranted = (path: string) => folders.some((folder) => holds(folder, path));
  const roots = [...new Set([...folders, ...[project, cwd, home].filter(isGranted)])];
  // A grant may itself lie inside another project's .git or .claude.
  const enclosing = writable
    .flatMap((path) => [path, ...parentsOf(path)])
    .flatMap((path) => (WHEREVER_FOUND.has(basename(path)) ? dirname(path) : []));
  const ofHosts = otherHosts().flatMap((host) => host.files(places));
  return [
    ...[...new Set([project, ...roots, ...enclosing])].flatMap((root) => guardsIn(root, home, roots.includes(root))),
    ...under(home, PROJECT_FOLDERS.concat(HOME_FOLDERS), HOME_FILES),
    ...(env.ZDOTDIR && isAbsolute(env.ZDOTDIR) ? [{ path: env.ZDOTDIR, placeholder: "folder" as const }] : []),
    ...[...ofHosts.filter(({ scope }) => scope !== "project").map(({ path }) => path), ...configFiles].map(
      ofConfigFile,
    ),
    ...(env.PATH ?? "")
      .split(delimiter)
      .flatMap((path) => (isAbsolute(path) ? { path, placeholder: "folder" as const } : [])),
    ...[process.execPath, ...installedFiles()].map((path) => ({ path })),
    ...folders.flatMap((folder) => found(folder, roots)),
  ];
}

/** Our config and state, and the logins that OpenCode keeps. */
export function ownPaths({ data, configHome, dataHome }: Places): string[] {
  return [data, join(configHome, "mcpmoor"), join(dataHome, "opencode", "mcp-auth.json")];
}

function installedFiles(): string[] {
  const built = parentsOf(fileURLToPath(import.meta.url)).find((folder) => basename(folder) === "dist");
  return built ? ["bin", "dist", "node_modules", "package.json"].map((name) => join(dirname(built), name)) : [];
}

function guardsIn(root: string, home: string, isGranted: boolean): Guard[] {
  const git = join(root, ".git");
  const own = [
    ...under(root, PROJECT_FOLDERS, PROJECT_FILES),
    ...ONCE_PRESENT.map((name) => ({ path: join(root, name) })),
  ];
  if (!statsOf(join(git, "HEAD")) || !statsOf(git)?.isDirectory())
    return [...own, { path: git, placeholder: isGranted ? "folder" : undefined }];
  const config = [join(git, "config"), join(home, ".gitconfig")].map(textOrNothing).join("\n");
  const named = [...config.matchAll(/^\s*(hooksPath|path)\s*=\s*"?([^"\n]+?)"?\s*$/gim)].map(
    ([, key, path = ""]): Guard =>
      key?.toLowerCase() === "path"
        ? { path: resolvePath(path, git, home), placeholder: EMPTY }
        : { path: resolvePath(path, root, home), placeholder: "folder" },
  );
  // Git takes its config from wherever `commondir` says.
  const files = { config: EMPTY, "config.worktree": EMPTY, commondir: { text: ".\n" } };
  return [...own, ...under(git, ["hooks", "info", "modules", "worktrees"], files), ...named];
}

function under(folder: string, folders: string[], files: Record<string, { text: string }>): Guard[] {
  return [
    ...folders.map((name): Guard => ({ path: join(folder, name), placeholder: "folder" })),
    ...Object.entries(files).map(([name, placeholder]) => ({ path: join(folder, name), placeholder })),
  ];
}

function ofConfigFile(path: string): Guard {
  const placeholder = /\.jsonc?$/i.test(path)
    ? NO_SETTINGS
    : /\.\w+$/.test(path.slice(dirname(path).length + 2))
      ? EMPTY
      : "folder";
  return { path, placeholder };
}

/** What is there now in the folders below, such as other repositories. */
function found(top: string, roots: string[]): Guard[] {
  const guards: Guard[] = [];
  const queue = [{ folder: top, depth: 0 }];
  for (const { folder, depth } of queue) {
    for (const child of childrenOf(folder)) {
      const path = `${folder}/${child.name}`;
      if (WHEREVER_FOUND.has(child.name)) {
        if (child.name !== ".git" || !roots.includes(folder)) guards.push({ path });
      } else if (child.isDirectory() && !/^(\.|node_modules$)/.test(child.name)) {
        if (depth < SEARCH.depth && queue.length < SEARCH.folders) queue.push({ folder: path, depth: depth + 1 });
      }
    }
  }
  return guards;
}

function textOrNothing(file: string): string {
  try {
    return readText(file) ?? "";
  } catch {
    return "";
  }
}
