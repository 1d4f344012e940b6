import { join } from "node:path";
import { HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { didYouMean } from "../base/suggest.js";
import { claudeCodeFiles } from "./dialects/claude-files.js";
import type { Dialect } from "./dialects/dialect.js";
import { geminiFiles } from "./dialects/gemini-files.js";
import { appFolder, type HostFile, inProject, managed, user, withRules } from "./dialects/host-file.js";
import type { Readings } from "./readings.js";

/** Another program that keeps MCP servers in files. Its dialect loads only when one of them exists. */
export interface OtherHost {
  id: string;
  title: string;
  /** Lowest priority first. Some files name others, and `readings` then stands in for the disk. */
  files(places: Places, readings?: Readings): HostFile[];
  dialect(): Promise<Dialect>;
}

/** The one host that is read without being asked for. */
export const CLAUDE_CODE = "claude-code";
/** Its files are always read, and its format is ours. */
export const OPENCODE = "opencode";
const ALIASES = new Map([
  ["claude", CLAUDE_CODE],
  ["code", "vscode"],
  ["gemini-cli", "gemini"],
  ["copilot-cli", "copilot"],
  ["roo-code", "roo"],
  ["amazonq", "amazon-q"],
]);

export function otherHosts(): OtherHost[] {
  return [
    {
      id: CLAUDE_CODE,
      title: "Claude Code",
      files: claudeCodeFiles,
      dialect: async () => (await import("./dialects/claude-code.js")).claudeCode,
    },
    {
      id: "claude-desktop",
      title: "Claude Desktop",
      files: (places) => [user(appFolder(places), "Claude/claude_desktop_config.json")],
      // The common shape and nothing more: it has no variables.
      dialect: async () => ({ root: "mcpServers" }),
    },
    {
      id: "cursor",
      title: "Cursor",
      files: (places) => [user(places.home, ".cursor/mcp.json"), ...inProject(places, ".cursor/mcp.json")],
      dialect: async () => (await import("./dialects/cursor.js")).cursor,
    },
    {
      id: "vscode",
      title: "VS Code",
      files: (places) => [user(appFolder(places), "Code/User/mcp.json"), ...inProject(places, ".vscode/mcp.json")],
      dialect: async () => (await import("./dialects/vscode.js")).vscode,
    },
    {
      id: "codex",
      title: "Codex",
      files: codexFiles,
      dialect: async () => (await import("./dialects/codex.js")).codex,
    },
    {
      id: "gemini",
      title: "Gemini CLI",
      files: geminiFiles,
      dialect: async () => (await import("./dialects/gemini.js")).gemini,
    },
    {
      id: "windsurf",
      title: "Windsurf",
      files: ({ home }) => [user(home, ".codeium/windsurf/mcp_config.json")],
      dialect: async () => (await import("./dialects/windsurf.js")).windsurf,
    },
    {
      id: "zed",
      title: "Zed",
      files: (places) => [
        withRules(user(process.platform === "win32" ? appFolder(places) : places.configHome, "zed/settings.json")),
        ...inProject(places, ".zed/settings.json"),
      ],
      dialect: async () => (await import("./dialects/zed.js")).zed,
    },
    {
      id: "cline",
      title: "Cline",
      files: (places) => [
        user(appFolder(places), "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
        user(places.home, places.env.CLINE_MCP_SETTINGS_PATH || ".cline/data/settings/cline_mcp_settings.json"),
      ],
      dialect: async () => (await import("./dialects/cline.js")).cline,
    },
    {
      id: "copilot",
      title: "Copilot CLI",
      files: copilotFiles,
      dialect: async () => (await import("./dialects/copilot.js")).copilot,
    },
    {
      id: "kiro",
      title: "Kiro",
      files: (places) => [
        user(places.home, ".kiro/settings/mcp.json"),
        ...inProject(places, ".kiro/settings/mcp.json"),
      ],
      dialect: async () => (await import("./dialects/kiro.js")).kiro,
    },
    {
      id: "roo",
      title: "Roo Code",
      files: (places) => [
        user(appFolder(places), "Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
        ...inProject(places, ".roo/mcp.json"),
      ],
      dialect: async () => (await import("./dialects/roo.js")).roo,
    },
    {
      id: "amazon-q",
      title: "Amazon Q",
      files: (places) => [
        user(places.home, ".aws/amazonq/mcp.json"),
        user(places.home, ".aws/amazonq/default.json"),
        ...inProject(places, ".amazonq/mcp.json", ".amazonq/default.json"),
      ],
      dialect: async () => (await import("./dialects/amazon-q.js")).amazonQ,
    },
  ];
}

export function hostNamed(name: string, alsoValid: string[] = []): OtherHost {
  const typed = name.trim().toLowerCase();
  const hosts = otherHosts();
  const host = hosts.find(({ id }) => id === (ALIASES.get(typed) ?? typed));
  if (host) return host;
  const ids = [...hosts.map(({ id }) => id), ...alsoValid];
  throw new HostError("usage", `There is no host "${name}".`, {
    hint: didYouMean(typed, ids) ?? `The hosts are: ${ids.join(", ")}.`,
  });
}

/** The hosts that `--from` names, in its order. OpenCode's files are always read, so its name adds nothing. */
export function hostsNamed(from = ""): OtherHost[] {
  const names = from.split(",").map((name) => name.trim().toLowerCase());
  // Copilot CLI reads Claude Code's .mcp.json too, and asking for every host must not change how that file is read.
  const all = () => [hostNamed("copilot"), ...otherHosts()];
  const hosts = names
    .filter((name) => name && name !== OPENCODE)
    .flatMap((name) => (name === "all" ? all() : hostNamed(name, ["all"])));
  return [...new Map(hosts.map((host) => [host.id, host])).values()];
}

/** The hosts whose files are among a config's `sources`, and the one that any run without `--config` reads. */
export function hostsRead(sources: string[], places: Places): OtherHost[] {
  return otherHosts().filter(
    (host) =>
      host.id === CLAUDE_CODE || host.files(places).every(({ path, isFound }) => isFound || sources.includes(path)),
  );
}

function codexFiles(places: Places): HostFile[] {
  const system = process.platform === "win32" ? "C:\\ProgramData\\OpenAI\\Codex" : "/etc/codex";
  return [
    { ...user(system, "config.toml"), isReadOnly: true },
    user(places.env.CODEX_HOME || join(places.home, ".codex"), "config.toml"),
    ...inProject(places, ".codex/config.toml"),
    managed(system, "managed_config.toml"),
    { ...managed(system, "requirements.toml"), holdsServers: false },
  ].map(withRules);
}

function copilotFiles(places: Places): HostFile[] {
  const folder = places.env.COPILOT_HOME || join(places.home, ".copilot");
  const settings = [
    user(folder, "config.json"),
    user(folder, "settings.json"),
    ...inProject(places, ".github/copilot/settings.json", ".github/copilot/settings.local.json"),
  ];
  return [
    user(folder, "mcp-config.json"),
    ...inProject(places, ".mcp.json", ".github/mcp.json"),
    ...settings.map((file) => ({ ...withRules(file), holdsServers: false })),
  ];
}
