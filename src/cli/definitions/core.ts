import type { CommandSpec } from "./spec.js";

export function coreCommands(): CommandSpec[] {
  const url = { flags: "--url <url>", about: "Use a server that is in no config" };
  const args = { flags: "--args <json>", about: "Arguments as a JSON object, or - for stdin", many: true };
  return [
    {
      usage: "list [names...]",
      alias: "ls",
      about: "Connect to each server and show its state",
      load: async () => (await import("../commands/list.js")).list,
    },
    {
      usage: "tools [server-or-id]",
      about: "List tools, or show how to call one",
      options: [
        { flags: "--search <query>", about: "Show the best matches for a task" },
        { flags: "--all", about: "Include hidden tools, with the rule that hides them" },
        url,
      ],
      examples: ["mcp tools filesystem", "mcp tools filesystem_read_text_file", 'mcp tools --search "rename a file"'],
      load: async () => (await import("../commands/tools.js")).tools,
    },
    {
      usage: "call <id> [k=v...]",
      about: "Call one tool",
      options: [
        args,
        { flags: "-y, --yes", about: 'Answer an "ask" rule with yes' },
        { flags: "--no-validate", about: "Send arguments that do not fit the tool's schema" },
        url,
      ],
      examples: [
        "mcp call filesystem_read_text_file path=README.md head=5",
        "mcp call db_query limit:=10 sql:@query.sql   # := is JSON, :@ reads a file",
      ],
      load: async () => (await import("../commands/call.js")).call,
    },
    {
      usage: "config",
      about: "Show the merged config and its problems",
      load: async () => (await import("../commands/config.js")).config,
    },
    {
      usage: "trust [names...]",
      about: "Review and approve this project's config",
      options: [
        { flags: "-y, --yes", about: "Approve without asking" },
        { flags: "--revoke", about: "Withdraw approval" },
      ],
      load: async () => (await import("../commands/trust.js")).trust,
    },
    {
      usage: "permission <id> [k=v...]",
      about: "Say which rule allows, asks or denies",
      options: [args],
      examples: ["mcp permission filesystem_write_file path=src/index.ts"],
      load: async () => (await import("../commands/permission.js")).permission,
    },
  ];
}
