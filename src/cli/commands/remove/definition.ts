import type { CommandSpec } from "../../command.js";
import { scopeOption } from "../options.js";

export const removeCommand: CommandSpec = {
  usage: "remove <name>",
  alias: "rm",
  about: "Remove a server from its file",
  options: [
    scopeOption("Remove it from this scope: local, project or user"),
    { flags: "-f, --force", about: "Remove it even if another host uses it" },
  ],
  load: async () => (await import("./remove.js")).remove,
};
