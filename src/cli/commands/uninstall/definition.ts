import type { CommandSpec } from "../../command.js";
import { DRY_RUN_OPTION, scopeOption } from "../options.js";

export const uninstallCommand: CommandSpec = {
  usage: "uninstall <hosts...>",
  about: "Give other hosts, or all, their servers back",
  options: [
    scopeOption("user (the default) or project"),
    DRY_RUN_OPTION,
    { flags: "-y, --yes", about: "Make the change without asking, even if a deny is lost" },
  ],
  examples: ["mcp uninstall claude-code", "mcp uninstall all --dry-run"],
  load: async () => (await import("./uninstall.js")).uninstall,
};
