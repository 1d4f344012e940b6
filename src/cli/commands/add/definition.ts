import type { CommandSpec } from "../../command.js";
import { KEYCHAIN_OPTIONS, scopeOption } from "../options.js";

export const addCommand: CommandSpec = {
  usage: "add [name] [url-or-command...]",
  about: "Add a server, and connect to it",
  options: [
    scopeOption("local (you, here; the default), project (shared) or user (you, everywhere)"),
    { flags: "-e, --env <KEY=VALUE>", about: "A variable for the command; KEY alone passes yours on", many: true },
    { flags: "-H, --header <NAME=VALUE>", about: "A header for the URL", many: true },
    { flags: "--url <url>", about: "The server's URL" },
    { flags: "--transport <kind>", about: "http or sse, where the server should not be asked" },
    { flags: "--cwd <folder>", about: "Where the command starts" },
    { flags: "--description <text>", about: "What it is for, as mcp rules prints it" },
    { flags: "--client-id <id>", about: "A registered OAuth client" },
    { flags: "--client-secret <secret>", about: "Its secret, best as {env:NAME}" },
    { flags: "--oauth-scope <scopes>", about: "The OAuth scopes to ask for" },
    { flags: "--callback-port <port>", about: "A fixed port for the OAuth redirect" },
    { flags: "--redirect-uri <uri>", about: "A fixed address for the OAuth redirect" },
    { flags: "--no-oauth", about: "Never log in with OAuth" },
    { flags: "--input <NAME=VALUE>", about: "A value that a registry server asks for", many: true },
    { flags: "--via <kind>", about: "Which form of a registry server: npm, pypi, oci, nuget or remote" },
    { flags: "-y, --yes", about: "Add a registry server without asking" },
    ...KEYCHAIN_OPTIONS,
    { flags: "--no-connect", about: "Only write the entry" },
    { flags: "-f, --force", about: "Replace a server of the same name" },
    { flags: "--list", about: "Show the presets" },
  ],
  examples: [
    "mcp add filesystem ~/notes",
    "mcp add com.example/weather --input units=metric   # from the registry",
    "mcp add db --env DATABASE_URL -- node db-server.js",
    "mcp add docs https://example.com/mcp --header 'Authorization: Bearer {env:DOCS_TOKEN}'",
    "mcp add github --env 'GITHUB_TOKEN={cmd:gh auth token}' -- github-mcp-server stdio",
    "mcp add - < snippet.json   # JSON in any host's format",
  ],
  load: async () => (await import("./add.js")).add,
};
