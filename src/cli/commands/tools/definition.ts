import type { CommandSpec } from "../../command.js";
import { URL_OPTION } from "../options.js";

export const toolsCommand: CommandSpec = {
  usage: "tools [server-or-id]",
  about: "List tools, or show how to call one",
  options: [
    { flags: "--search <query>", about: "Show the best matches for a task" },
    { flags: "--all", about: "Include hidden tools, with the rule that hides them" },
    URL_OPTION,
  ],
  examples: ["mcp tools filesystem", "mcp tools filesystem_read_text_file", 'mcp tools --search "rename a file"'],
  load: async () => (await import("./tools.js")).tools,
};
