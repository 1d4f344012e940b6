import type { JsonObject } from "../base/json.js";
import { homePlaceholder } from "../config/placeholders.js";

export interface Preset {
  name: string;
  about: string;
  /** A path that the user names. It goes to the end of the command, or where `entry` puts it. */
  operand?: { usage: string; kind: "folder" | "file"; many?: boolean; fallback?: string };
  /** What became of the server that first had this name. */
  history?: string;
  entry(paths: string[]): JsonObject;
}

const remote = (url: string, rest: JsonObject = {}) => ({ type: "remote", url, ...rest });
const local = (command: string[], rest: JsonObject = {}) => ({ type: "local", command, ...rest });
const npx = (name: string, ...args: string[]) => ["npx", "-y", name, ...args];
const reference = (name: string, ...args: string[]) =>
  local(npx(`@modelcontextprotocol/server-${name}@2026.8.31`, ...args));
const archived = (name: string, successor: string) => `${name} is archived, so this is ${successor}.`;

/** Each version is the one that the preset was tried with. `add` takes it when it cannot ask for the newest. */
export function presets(): Preset[] {
  return [
    {
      name: "context7",
      about: "Current documentation for libraries and frameworks",
      entry: () => remote("https://mcp.context7.com/mcp"),
    },
    {
      name: "everything",
      about: "A test server that shows every feature of the protocol",
      entry: () => reference("everything"),
    },
    { name: "fetch", about: "Fetch web pages as Markdown", entry: () => local(["uvx", "mcp-server-fetch@2026.10.24"]) },
    {
      name: "filesystem",
      about: "Read, search and write files in the allowed folders",
      operand: { usage: "DIR…", kind: "folder", many: true },
      entry: (folders) => reference("filesystem", ...folders),
    },
    {
      name: "gh_grep",
      about: "Search code in public GitHub repositories",
      entry: () => remote("https://mcp.grep.app"),
    },
    {
      name: "git",
      about: "Read and change a Git repository",
      operand: { usage: "[DIR]", kind: "folder", fallback: "." },
      entry: (folder) => local(["uvx", "mcp-server-git@2026.10.19", "--repository", ...folder]),
    },
    {
      name: "github",
      about: "GitHub repositories, issues and pull requests",
      history: archived("@modelcontextprotocol/server-github", "GitHub's own server"),
      entry: () =>
        remote("https://api.githubcopilot.com/mcp/", {
          headers: { Authorization: "Bearer {env:GITHUB_PERSONAL_ACCESS_TOKEN}" },
          oauth: false,
        }),
    },
    {
      name: "memory",
      about: "A knowledge graph that is kept between sessions",
      // By default the graph is kept inside npx's cache, and goes with it.
      entry: () => ({
        ...reference("memory"),
        environment: { MEMORY_FILE_PATH: `${homePlaceholder()}/.mcp-memory.jsonl` },
      }),
    },
    { name: "playwright", about: "Drive a web browser", entry: () => local(npx("@playwright/mcp@0.0.86")) },
    {
      name: "postgres",
      about: "Query a PostgreSQL database",
      history: archived("@modelcontextprotocol/server-postgres", "Bytebase's DBHub, which can also write"),
      entry: () =>
        local(npx("@bytebase/dbhub@2.1.0", "--transport", "stdio"), { environment: { DSN: "{env:DATABASE_URL}" } }),
    },
    {
      name: "puppeteer",
      about: "Drive and inspect Chrome",
      history: archived("@modelcontextprotocol/server-puppeteer", "the Chrome DevTools server"),
      entry: () => local(npx("chrome-devtools-mcp@1.13.0")),
    },
    {
      name: "sentry",
      about: "Errors, issues and traces in Sentry",
      entry: () => remote("https://mcp.sentry.dev/mcp", { oauth: {} }),
    },
    {
      name: "sequential-thinking",
      about: "Work through a problem step by step",
      entry: () => reference("sequential-thinking"),
    },
    {
      name: "slack",
      about: "Read and post Slack messages",
      history: archived("@modelcontextprotocol/server-slack", "Zencoder's continuation of it"),
      entry: () =>
        local(npx("@zencoderai/slack-mcp-server@0.0.1"), {
          environment: { SLACK_BOT_TOKEN: "{env:SLACK_BOT_TOKEN}", SLACK_TEAM_ID: "{env:SLACK_TEAM_ID}" },
        }),
    },
    {
      name: "sqlite",
      about: "Query a SQLite database",
      operand: { usage: "FILE", kind: "file" },
      history: "mcp-server-sqlite is archived, and gets no more fixes.",
      entry: (file) => local(["uvx", "mcp-server-sqlite@2025.4.25", "--db-path", ...file]),
    },
    {
      name: "time",
      about: "The time, and conversion between time zones",
      entry: () => local(["uvx", "mcp-server-time@2026.10.19"]),
    },
  ];
}
