import type { CommandSpec } from "../../command.js";
import { DRY_RUN_OPTION, scopeOption, YES_OPTION } from "../options.js";

export const installCommand: CommandSpec = {
  usage: "install <host>",
  about: "Register mcp serve in another host",
  options: [
    scopeOption("user (the default) or project"),
    { flags: "--move", about: "Move the host's servers into our config" },
    { flags: "--search", about: "Register mcp serve --search" },
    { flags: "-f, --force", about: "Replace entries of the same names" },
    DRY_RUN_OPTION,
    YES_OPTION,
  ],
  examples: ["mcp install claude-code --move"],
  load: async () => (await import("./install.js")).install,
};
