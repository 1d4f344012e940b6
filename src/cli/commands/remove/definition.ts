import type { CommandSpec } from "../../command.js";
import { scopeOption } from "../options.js";

export const removeCommand: CommandSpec = {
  usage: "remove <name>",
  alias: "rm",
  about: "Remove a server from its file",
  options: [
    scopeOption("Remove it from this scope: local, project or user"),
    { flags: "-f, --force", about: "Edit the file even if it is another host's" },
  ],
  load: async () => (await import("./remove.js")).remove,
};
