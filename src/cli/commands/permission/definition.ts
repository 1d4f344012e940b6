import type { CommandSpec } from "../../command.js";
import { ARGS_OPTION } from "../options.js";

export const permissionCommand: CommandSpec = {
  usage: "permission <id> [k=v...]",
  about: "Say which rule allows, asks or denies",
  options: [ARGS_OPTION],
  examples: ["mcp permission filesystem_write_file path=src/index.ts"],
  load: async () => (await import("./permission.js")).permission,
};
