import type { CommandSpec } from "../../command.js";

export const trustCommand: CommandSpec = {
  usage: "trust [names...]",
  about: "Review and approve this project's config",
  options: [
    { flags: "-y, --yes", about: "Approve without asking" },
    { flags: "--revoke", about: "Withdraw approval" },
  ],
  load: async () => (await import("./trust.js")).trust,
};
