import type { CommandSpec } from "../../command.js";
import { GRANT_OPTIONS } from "../options.js";

export const sandboxCommand: CommandSpec = {
  usage: "sandbox <name>",
  about: "Show or widen what a server may reach",
  options: GRANT_OPTIONS,
  examples: ["mcp sandbox fetch", "mcp sandbox notes --allow-write ~/notes --allow-net api.github.com"],
  load: async () => (await import("./sandbox.js")).sandbox,
};
