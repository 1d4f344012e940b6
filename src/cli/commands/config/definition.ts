import type { CommandSpec } from "../../command.js";

export const configCommand: CommandSpec = {
  usage: "config",
  about: "Show the merged config and its problems",
  load: async () => (await import("./config.js")).config,
};
