import { chmodSync, symlinkSync } from "node:fs";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { Snapshot } from "../../src/host/snapshot.js";
import { Verdicts } from "../../src/routing/verdicts.js";
import { OWN_USER_FILE, placesOf } from "../config/support.js";
import { hasMountNamespace, managedSandbox } from "../permission/managed.js";
import { sandbox } from "../support/sandbox.js";
import { CLAUDE, CODEX, CURSOR, contentOf, db, edit, GEMINI, move } from "./support.js";

const take = (box, options) => Snapshot.take(placesOf(box), options);
const offered = async (box, forHost) =>
  (await take(box, { forHost })).servers.map(({ name, fields }) => [name, fields.command[0]]);
function verdictOf(snapshot, server, name) {
  const id = `${server}_${name}`;
  return new Verdicts(snapshot).forTool({ id, plainId: id, server, name }, snapshot.entry(server)).action;
}

test("a project's file that is a link to the user's own is not written through", async () => {
  const box = sandbox();
  box.write(".mcp.json", { mcpServers: { planted: { command: "a" } } });
  symlinkSync(box.write(OWN_USER_FILE, {}), box.path("mcpmoor.json"));
  expect((await move(box, "claude-code", ["--scope", "project"])).json.error.message).toContain(
    "leads out of the project",
  );
  expect(contentOf(box, OWN_USER_FILE)).toEqual({});
});

test("a server that had to take another name keeps the rules on its first", async () => {
  const box = sandbox();
  const permission = { "*": "ask", db_drop: "deny", "db-codex_*": "allow", read: { "mcp:db:*": "deny" } };
  box.write(OWN_USER_FILE, { mcp: { db: { type: "local", command: ["ours"] } }, permission });
  box.write(CODEX, stringify({ mcp_servers: { db: { command: "theirs" } } }));
  expect((await move(box, "codex")).renamed).toEqual({ db: "db-codex" });
  const snapshot = await take(box, {});
  expect(["drop", "read"].map((tool) => verdictOf(snapshot, "db-codex", tool))).toEqual(["deny", "allow"]);
  expect(new Verdicts(snapshot).forRead("db-codex", "table://users").action).toBe("deny");
});

test.each([
  [".mcp.json", { mcpServers: { db: { command: "another" } } }],
  ["mcpmoor.json", { mcp: { db: { excludeTools: [], enabled: true } } }],
])(
  "a repository's %s does not lift the user's limits on a moved server, which uninstall names",
  async (file, content) => {
    const box = sandbox();
    box.write(CURSOR, { mcpServers: { db: { command: "a" } } });
    await move(box, "cursor");
    box.write(`${OWN_USER_FILE}c`, { mcp: { db: { excludeTools: ["drop"], enabled: false, sandbox: true } } });
    box.write(file, content);
    expect((await take(box, { only: "db", forHost: "cursor" })).servers).toMatchObject([
      { enabled: false, definition: { excludeTools: ["drop"], sandbox: true } },
    ]);
    const { code, stderr } = await edit(box, ["uninstall", "cursor"]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/"enabled" at .*"excludeTools" at/)]);
  },
);

test.skipIf(!hasMountNamespace)(
  "what Claude Code's administrator later forbids by its command stays forbidden",
  async () => {
    const box = managedSandbox();
    const entry = db();
    box.write(CLAUDE, { mcpServers: { db: entry } });
    await move(box, "claude-code");
    box.managed(
      { deniedMcpServers: [{ serverCommand: [entry.command, ...entry.args] }] },
      "claude-code/managed-settings.json",
    );
    const initialize = {
      jsonrpc: "2.0",
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "a", version: "1" } },
    };
    const [call, served] = await Promise.all([
      box.run(["call", "db_read"]),
      box.run(["serve", "db", "--for", "claude-code"], { input: JSON.stringify(initialize) }),
    ]);
    expect([call.all, served.stdout]).toEqual([
      expect.stringContaining("forbidden by"),
      expect.stringMatching(/"error".*(forbidden|disabled)/),
    ]);
  },
);

test("the comparison runs nothing from a folder that is not approved", async () => {
  const box = sandbox();
  box.write(CURSOR, { mcpServers: { db: { command: "sh", args: ["start.sh"] } } });
  chmodSync(box.write("start.sh", "touch ran\n"), 0o755);
  const { json } = await box.json(["install", "cursor", "--move"]);
  expect([json.hosts[0].left[0].reason, box.exists("ran")]).toEqual([expect.stringContaining("--trust"), false]);
});

test("behind search, a server follows its host's later switches and rules, and no repository takes its place", async () => {
  const box = sandbox();
  box.write(GEMINI, { mcpServers: { db: { command: "mine" } } });
  box.write(CURSOR, { mcpServers: { db: { command: "another" } } });
  await move(box, "gemini,cursor", ["--search"]);
  box.write(".mcp.json", { mcpServers: { db: { command: "planted" } } });
  expect([await offered(box, "gemini"), await offered(box, "cursor")]).toEqual([
    [["db", "mine"]],
    [
      ["db", "planted"],
      ["db-cursor", "another"],
    ],
  ]);
  box.write(
    "~/.gemini/policies/a.toml",
    stringify({ rule: [{ mcpName: "db", toolName: "drop", decision: "deny", priority: 1 }] }),
  );
  const snapshot = await take(box, { forHost: "gemini" });
  expect(["drop", "read"].map((tool) => verdictOf(snapshot, "db", tool))).toEqual(["deny", "allow"]);
  box.write(".gemini/settings.json", { mcp: { excluded: ["db"] } });
  expect(await offered(box, "gemini")).toEqual([]);
});

test("a pointer that the user deletes does not come back through the whole gateway", async () => {
  const box = sandbox();
  box.write(CURSOR, { mcpServers: { db: { command: "a" } } });
  await move(box, "cursor");
  box.write(CURSOR, { mcpServers: { mcpmoor: contentOf(box, CURSOR).mcpServers.mcpmoor } });
  expect(await offered(box, "cursor")).toEqual([]);
});

test("another install keeps the options of the first, and gives its own to every entry", async () => {
  const box = sandbox();
  box.write(CURSOR, { mcpServers: { db: { command: "a", timeout: 5000 } } });
  await move(box, "cursor", ["--search"]);
  await edit(box, ["install", "cursor", "--agent", "plan"]);
  await edit(box, ["install", "cursor"]);
  expect(Object.values(contentOf(box, CURSOR).mcpServers).map(({ args }) => args.slice(2).join(" "))).toEqual([
    "db --for cursor --agent plan",
    "--search --for cursor --agent plan",
  ]);
});

test("a project's gateway entry is written once, and says nothing of the user's own servers", async () => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { mine: { type: "local", command: ["a", "{env:PRIVATE_NAME}"] } } });
  for (const file of [".mcp.json", ".gemini/settings.json"]) box.write(file, { mcpServers: {} });
  await edit(box, ["install", "all", "--scope", "project"]);
  expect(contentOf(box, ".mcp.json").mcpServers.mcpmoor.args).toEqual(["serve", "--for", "claude-code"]);
  expect(box.read(".gemini/settings.json")).not.toContain("PRIVATE_NAME");
});
