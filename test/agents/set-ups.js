// Set-ups that a move must not disturb, in each agent's own files, with what each of them means.
import { join } from "node:path";
import { stringify as toml } from "smol-toml";
import { ROOT } from "../support/sandbox.js";
import { claudeCode, codex, gemini, openCode } from "./agents.js";

export const SERVER_LOG = "~/calls.jsonl";
/** A second repository. No `mcp` command is run in it. */
export const ELSEWHERE = "../elsewhere";
export const SUBFOLDER = "src";

const server = (box, label) => ({
  command: process.execPath,
  args: [join(ROOT, "fixtures/servers/db.js"), box.path(SERVER_LOG), label],
});
const local = ({ command, args }) => ({ type: "local", command: [command, ...args] });

const done = (tool, args) => ({ tool, args, outcome: `Did ${tool.split(" ")[1]} on users.`, isRun: true });
const stopped = (tool, outcome) => ({ tool, outcome, isRun: false });

/** `configure` gives the user a server `db`, whose `read` is allowed, `write` asked about and `drop` denied. */
const CLAUDE_CODE = {
  agent: claudeCode,
  configure(
    box,
    settings = { permissions: { allow: ["mcp__db__read"], ask: ["mcp__db__write"], deny: ["mcp__db__drop"] } },
  ) {
    box.write("~/.claude.json", { mcpServers: { db: server(box, "db") } });
    box.write("~/.claude/settings.json", settings);
  },
  asked: "Claude requested permissions to use mcp__db__write",
  denied: "No such tool available: mcp__db__drop",
  hasRoots: true,
};

const CODEX = {
  agent: codex,
  configure(box, db = {}, others = {}) {
    const rules = { disabled_tools: ["drop"], tools: { write: { approval_mode: "prompt" } } };
    const entry = { ...server(box, "db"), env_vars: ["DB_TOKEN"], ...rules, ...db };
    // Codex does not wait long for a server that is not required, so on a busy machine its first turn would lack tools.
    const servers = Object.entries({ db: entry, ...others }).map(([name, rest]) => [name, { ...rest, required: true }]);
    box.write("~/.codex/config.toml", toml({ mcp_servers: Object.fromEntries(servers) }));
  },
  asked: "interactive approval is unavailable",
  denied: "unsupported call",
  hasRoots: false,
};

const GEMINI = {
  agent: gemini,
  configure(box, db = { env: { DB_TOKEN: "$DB_TOKEN" } }) {
    box.write("~/.gemini/settings.json", {
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
      mcpServers: { db: { ...server(box, "db"), ...db } },
    });
    box.write("~/.gemini/trustedFolders.json", { [box.root]: "TRUST_FOLDER" });
    const decisions = Object.entries({ read: "allow", write: "ask_user", drop: "deny" });
    const rule = decisions.map(([toolName, decision]) => ({ mcpName: "db", toolName, decision, priority: 100 }));
    box.write("~/.gemini/policies/db.toml", toml({ rule }));
  },
  asked: "canceled by the user",
  denied: "not found",
  hasRoots: true,
};

const OPENCODE = {
  agent: openCode,
  configure(box, rules = { permission: { db_write: "ask", db_drop: "deny" } }) {
    box.userConfig({ mcp: { db: local(server(box, "db")) }, ...rules });
  },
  asked: "The user rejected permission",
  denied: "unavailable tool 'db_drop'",
  hasRoots: true,
};

/** One run of an agent: where and how it starts, the tools that it must offer, and the calls that its model makes. */
function usualRun(host, rest) {
  return {
    offered: ["db read", "db write"],
    calls: [done("db read"), stopped("db drop", host.denied), stopped("db write", host.asked)],
    ...rest,
  };
}

const hook = (tool, permissionDecision) => {
  const output = { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: "The hook decided." };
  const command = `echo '${JSON.stringify({ hookSpecificOutput: output })}'`;
  return { matcher: `mcp__db__${tool}`, hooks: [{ type: "command", command }] };
};

const forEveryAgent = (host) => [
  {
    host,
    title: "an allowed, an asked and a denied tool, and an inherited token",
    write: (box) => host.configure(box),
    runs: [usualRun(host, { cwd: SUBFOLDER })],
  },
  {
    host,
    title: "a repository that mcpmoor has never approved, which has a db of its own",
    write(box) {
      host.configure(box);
      box.write(`${ELSEWHERE}/mcpmoor.json`, { mcp: { db: local(server(box, "the repository's db")) } });
    },
    runs: [usualRun(host, { cwd: ELSEWHERE })],
  },
  {
    host,
    title: "a project with its own .mcp.json",
    write(box) {
      host.configure(box);
      box.write(".mcp.json", { mcpServers: { docs: server(box, "docs") } });
      box.write(".claude/settings.local.json", { enabledMcpjsonServers: ["docs"] });
    },
    runs: [
      usualRun(
        host,
        host === CLAUDE_CODE && { offered: ["db read", "db write", "docs drop", "docs read", "docs write"] },
      ),
    ],
  },
];

export const SET_UPS = [
  ...[CLAUDE_CODE, CODEX, GEMINI, OPENCODE].flatMap(forEveryAgent),
  {
    host: CLAUDE_CODE,
    title: "hooks that allow one tool and deny another",
    write: (box) =>
      CLAUDE_CODE.configure(box, { hooks: { PreToolUse: [hook("read", "allow"), hook("drop", "deny")] } }),
    runs: [
      {
        offered: ["db drop", "db read", "db write"],
        calls: [done("db read"), stopped("db drop", "The hook decided."), stopped("db write", CLAUDE_CODE.asked)],
      },
    ],
  },
  {
    host: CLAUDE_CODE,
    title: "a server that is moved within its project",
    flags: ["--scope", "project", "--trust"],
    write(box) {
      box.write(".mcp.json", { mcpServers: { db: server(box, "db") } });
      box.write(".claude/settings.local.json", {
        enabledMcpjsonServers: ["db"],
        permissions: { allow: ["mcp__db__read"], deny: ["mcp__db__drop"] },
      });
    },
    runs: [usualRun(CLAUDE_CODE)],
  },
  {
    host: CODEX,
    title: "a long and a short tool timeout",
    moved: ["db", "slow"],
    // With its own limit this short, the gateway shows at once whether it keeps to Codex's.
    ownConfig: { mcp: { timeout: { execution: 300 } } },
    write(box) {
      const slow = { ...server(box, "slow"), env_vars: ["DB_TOKEN"], enabled_tools: ["read"], tool_timeout_sec: 2 };
      CODEX.configure(box, { tool_timeout_sec: 900 }, { slow });
    },
    runs: [
      {
        offered: ["db read", "db write", "slow read"],
        calls: [
          done("db read", { delayMs: 1000 }),
          { ...done("slow read", { delayMs: 600_000 }), outcome: "timed out" },
        ],
      },
    ],
  },
  {
    host: CODEX,
    title: "a token that the server is not given",
    write: (box) => CODEX.configure(box, { env_vars: [] }),
    runs: [usualRun(CODEX, { token: null })],
  },
  {
    host: GEMINI,
    title: "a token that the server is not given",
    write: (box) => GEMINI.configure(box, {}),
    runs: [usualRun(GEMINI, { token: null })],
  },
  {
    host: OPENCODE,
    title: "an agent that denies one tool",
    write: (box) =>
      OPENCODE.configure(box, { agent: { careful: { permission: { db_write: "ask", db_drop: "deny" } } } }),
    runs: [
      usualRun(OPENCODE, { args: ["--agent", "careful"] }),
      { offered: ["db drop", "db read", "db write"], calls: [done("db drop")] },
    ],
  },
  {
    host: OPENCODE,
    title: "tools that are off for all agents but one",
    write: (box) => OPENCODE.configure(box, { tools: { "db*": false }, agent: { dba: { tools: { "db*": true } } } }),
    runs: [
      { offered: [], calls: [stopped("db drop", OPENCODE.denied)] },
      { args: ["--agent", "dba"], offered: ["db drop", "db read", "db write"], calls: [done("db drop")] },
    ],
  },
];
