import { expect, test } from "vitest";
import { Snapshot } from "../../src/host/snapshot.js";
import { BIN, sandbox } from "../support/sandbox.js";
import { load, local, OWN_USER_FILE, placesOf } from "./support.js";

const db = { ...local("db-server"), environment: { MODE: "real" } };
const pointer = { command: "mcp", args: ["serve", "db", "--for", "claude"], env: { MODE: "pointer" }, timeout: 5000 };

test.each([
  ["opencode.json", () => ({ mcp: { db: { ...local("npx", "-y", "mcpmoor@1", "serve", "db"), enabled: false } } })],
  [".mcp.json", () => ({ mcpServers: { db: pointer } })],
  ["~/.claude.json", ({ project }) => ({ projects: { [project]: { mcpServers: { db: pointer } } } })],
  [
    ".cursor/mcp.json",
    () => ({ mcpServers: { db: { command: "node", args: [BIN, "serve", "--for", "cursor", "db"] } } }),
  ],
  [".codex/config.toml", () => '[mcp_servers.db]\ncommand = "mcp"\nargs = ["--agent", "plan", "serve", "db"]\n'],
])("a pointer in %s changes nothing of its server, and needs no approval", async (file, content) => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { db } });
  box.write(file, content(box));
  const snapshot = await Snapshot.take(placesOf(box), { from: "all" });
  expect(snapshot.entry("db").fields).toEqual(db);
  expect(snapshot.config).toMatchObject({ problems: [], selfReferences: [] });
  expect(snapshot.launch(snapshot.entry("db")).env.MODE).toBe("real");
  expect(snapshot.unapproved().map(({ kind }) => kind)).toEqual(["folder"]);
});

test("an entry that serves another config is an ordinary server", async () => {
  const box = sandbox();
  box.write("other.json", { mcp: { db } });
  const serving = (file) => local("mcp", "serve", "db", `--config=${file}`);
  box.write("mcpmoor.json", { mcp: { db, other: serving("other.json"), same: serving("mcpmoor.json") } });
  const { named, selfReferences } = await load(box);
  expect([Object.keys(named), selfReferences.map(({ name }) => name)]).toEqual([["db", "other"], ["same"]]);
});

test("a pointer does not shed the limits of the approved entry that it replaces", async () => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { db } });
  box.projectConfig({ mcp: { db: { ...local("db-server", "--read-only") } } });
  const before = await Snapshot.take(placesOf(box), {});
  await before.approvals.approve(before.unapproved());
  box.projectConfig({ mcp: { db: local("mcp", "serve", "db") } });
  const after = await Snapshot.take(placesOf(box), {});
  expect(after.isPending(after.entry("db"))).toBe(true);
});

test("a pointer with no server of its name can be removed", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { db: local("mcp", "serve", "db") } });
  expect((await box.run(["remove", "db"])).code).toBe(0);
  expect((await load(box)).selfReferences).toEqual([]);
});
