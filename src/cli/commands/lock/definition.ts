import type { CommandSpec } from "../../command.js";

export const lockCommand: CommandSpec = {
  usage: "lock [names...]",
  about: "Record the project's tools in mcp.lock.json",
  load: async () => (await import("./lock.js")).lock,
};
