import type { CommandSpec } from "../../definitions/spec.js";

export const costCommand: CommandSpec = {
  usage: "cost [names...]",
  about: "Estimate the context that the tools take",
  load: async () => (await import("./cost.js")).cost,
};
