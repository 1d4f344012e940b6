import type { CommandSpec } from "../../command.js";
import { scopeOption } from "../options.js";

const SCOPE = scopeOption("Put the switch in this scope: local, project or user");

export const enableCommand: CommandSpec = {
  usage: "enable <name>",
  about: "Switch a server on",
  options: [SCOPE],
  load: async () => (await import("./switch.js")).enable,
};

export const disableCommand: CommandSpec = {
  usage: "disable <name>",
  about: "Switch a server off, and keep its entry",
  options: [SCOPE],
  examples: ["mcp disable sentry --scope local   # for you alone, in this project"],
  load: async () => (await import("./switch.js")).disable,
};
