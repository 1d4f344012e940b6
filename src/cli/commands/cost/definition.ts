import type { CommandSpec } from "../../command.js";

export const costCommand: CommandSpec = {
  usage: "cost [names...]",
  about: "Estimate the context that the tools take",
  load: async () => (await import("./cost.js")).cost,
};
