import type { CommandSpec } from "../../command.js";
import { URL_OPTION } from "../options.js";

export const debugCommand: CommandSpec = {
  usage: "debug [name]",
  about: "Diagnose one server, step by step",
  options: [URL_OPTION],
  examples: ["mcp debug sentry --verbose   # with the wire traffic, redacted"],
  load: async () => (await import("./debug.js")).debug,
};
