import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { load, local, OWN_USER_FILE, useFixture } from "../config/support.js";
import { sandbox } from "../support/sandbox.js";

test("placeholders are translated, never resolved, and each server keeps its scope", async () => {
  const box = sandbox();
  const [theirs] = useFixture(box, "cursor");
  const before = box.read(theirs);
  const mine = { command: "a", args: ["{env:TEXT}"], env: { API_KEY: "made-up-secret" }, alwaysAllow: ["t"] };
  box.write("~/.cursor/mcp.json", { mcpServers: { mine } });
  const options = { env: { WORD: "canary-value" } };

  const preview = await box.run(["import", "cursor", "--dry-run"], options);
  expect(preview.stdout).toMatch(/\+ local\n.*\{env:WORD\}/s);
  expect(preview.stderr).toContain('"alwaysAllow"');
  expect(preview.all).not.toContain("made-up-secret");
  expect([box.exists(OWN_USER_FILE), box.exists("mcpmoor.json")]).toEqual([false, false]);

  expect((await box.run(["import", "cursor"], options)).code).toBe(0);
  expect(JSON.parse(box.read(OWN_USER_FILE)).mcp).toEqual({
    mine: { ...local("a", "{env::TEXT}"), environment: mine.env },
  });
  expect(box.read("mcpmoor.json")).not.toMatch(/canary-value|mcpmoor-/);
  expect(box.read(theirs)).toBe(before);

  const [pending, called, again] = await Promise.all([
    box.run(["call", "local_env"], options),
    box.run(["call", "local_env", "--trust"], options),
    box.json(["import", "cursor"]),
  ]);
  expect(pending.code).toBe(5);
  expect(JSON.parse(called.stdout).argv).toEqual(["canary-value", "project", box.home]);
  expect(again).toMatchObject({ code: 0, json: { changes: [], present: ["local", "remote", "mine"] } });
});

test("a name that is taken, a secret bound for the project and an unapproved entry are held back", async () => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { taken: local("ours") } });
  box.write("~/.cursor/mcp.json", { mcpServers: { taken: { command: "theirs" }, free: { command: "a" } } });
  box.write(".cursor/mcp.json", { mcpServers: { keyed: { command: "a", env: { TOKEN: "made-up-secret" } } } });

  const { json } = await box.json(["import", "cursor"]);
  expect(json.skipped).toEqual([
    { name: "keyed", reason: expect.stringContaining("--scope local") },
    { name: "taken", reason: expect.stringContaining("--force") },
  ]);
  expect(JSON.parse(box.read(OWN_USER_FILE)).mcp).toEqual({ taken: local("ours"), free: local("a") });
  expect((await box.run(["import", "cursor", "keyed", "--scope", "local"])).code).toBe(5);

  await Promise.all([
    box.run(["import", "cursor", "keyed", "--scope", "local", "--yes"]),
    box.run(["import", "cursor", "taken", "--force"]),
  ]);
  expect((await load(box)).named).toMatchObject({
    taken: { definition: local("theirs") },
    keyed: { origin: { scope: "local" } },
  });
  expect(readdirSync(box.project).sort()).toEqual([".cursor", ".git"]);
});

test("imported text that looks like a command is escaped", async () => {
  const box = sandbox();
  box.write("~/.cursor/mcp.json", { mcpServers: { s: { command: "a", args: ["{cmd:b}"], env: { T: "{cmd:b}" } } } });
  await box.run(["import", "cursor"]);
  expect((await load(box)).servers[0].definition).toEqual({
    ...local("a", "{cmd::b}"),
    environment: { T: "{cmd::b}" },
  });
});

test("all copies from every host, a shared server once, and names a clash and a broken file", async () => {
  const box = sandbox();
  const same = { command: "same" };
  box.write("~/.cursor/mcp.json", { mcpServers: { same, db: { command: "first" } } });
  box.write("~/.gemini/settings.json", { mcpServers: { same, db: { command: "second" }, own: { command: "own" } } });
  box.write("~/.codeium/windsurf/mcp_config.json", "{");
  expect((await box.json(["import", "all", "--force"])).json).toMatchObject({
    hosts: ["cursor", "gemini"],
    skipped: [{ name: "db", host: "gemini", reason: expect.stringContaining("Cursor has a different server") }],
    unread: [{ host: "windsurf" }],
  });
  expect(JSON.parse(box.read(OWN_USER_FILE)).mcp).toEqual({
    same: local("same"),
    db: local("first"),
    own: local("own"),
  });
});

test("all says so when no host has a server", async () => {
  expect(await sandbox().run(["import", "all"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("No other host has servers"),
  });
});
