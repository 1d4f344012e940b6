import type { CommandSpec } from "../../command.js";

export const searchCommand: CommandSpec = {
  usage: "search <words...>",
  about: "Find a server among the presets and in the registry",
  examples: ["mcp search postgres", "mcp search weather forecast"],
  load: async () => (await import("./search.js")).search,
};
