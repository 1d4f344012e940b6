import type { CommandSpec } from "../../command.js";

const code = () => import("./secret.js");
const SET_EXAMPLES = ["mcp secret set DOCS_TOKEN   # asks for the value", "mcp secret set TLS_KEY < me.key"];

export const secretCommand: CommandSpec = {
  usage: "secret",
  about: "Keep values for {keychain:NAME} in the system keychain",
  examples: [...SET_EXAMPLES, "mcp add db --env 'PASSWORD={keychain:DB_PASSWORD}' -- db-server"],
  subcommands: [
    {
      usage: "set <name>",
      about: "Store a value, read from a prompt or stdin",
      examples: SET_EXAMPLES,
      load: async () => (await code()).setSecret,
    },
    {
      usage: "list",
      alias: "ls",
      about: "Show the names, and never the values",
      examples: ["mcp secret list --json"],
      load: async () => (await code()).listSecrets,
    },
    {
      usage: "remove <name>",
      alias: "rm",
      about: "Delete a value",
      examples: ["mcp secret remove DOCS_TOKEN"],
      load: async () => (await code()).removeSecret,
    },
  ],
};
