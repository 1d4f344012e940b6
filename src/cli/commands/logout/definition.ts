import type { CommandSpec } from "../../command.js";

export const logoutCommand: CommandSpec = {
  usage: "logout [name]",
  about: "Revoke and delete a login",
  options: [{ flags: "--url <url>", about: "The login's URL, if it is not in the config" }],
  load: async () => (await import("./logout.js")).logout,
};
