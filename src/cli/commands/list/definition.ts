import type { CommandSpec } from "../../command.js";

export const listCommand: CommandSpec = {
  usage: "list [names...]",
  alias: "ls",
  about: "Connect to each server and show its state",
  load: async () => (await import("./list.js")).list,
};
