import type { CommandSpec } from "../../command.js";

export const rulesCommand: CommandSpec = {
  usage: "rules",
  about: "Print an AGENTS.md section on how to use the servers",
  options: [{ flags: "--write [file]", about: "Keep it current in AGENTS.md, or in the file named" }],
  load: async () => (await import("./rules.js")).rules,
};
