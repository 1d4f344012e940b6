import type { CommandSpec } from "../../command.js";
import { YES_OPTION } from "../options.js";

export const updateCommand: CommandSpec = {
  usage: "update [names...]",
  about: "Show what newer versions change, and move the pins",
  options: [YES_OPTION],
  examples: ["mcp update", "mcp update filesystem --yes"],
  load: async () => (await import("./update.js")).update,
};
