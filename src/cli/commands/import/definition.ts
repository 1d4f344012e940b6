import type { CommandSpec } from "../../command.js";
import { DRY_RUN_OPTION, KEYCHAIN_OPTIONS, scopeOption, YES_OPTION } from "../options.js";

export const importCommand: CommandSpec = {
  usage: "import <host> [names...]",
  about: "Copy the servers of another host, or of all, into our config",
  options: [
    scopeOption("Put them all in local, project or user; by default each keeps its scope"),
    { flags: "-f, --force", about: "Replace servers of the same names" },
    ...KEYCHAIN_OPTIONS,
    DRY_RUN_OPTION,
    YES_OPTION,
  ],
  examples: ["mcp import cursor --dry-run", "mcp import claude-desktop github", "mcp import all --keychain"],
  load: async () => (await import("./import.js")).importServers,
};
