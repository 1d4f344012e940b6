import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { attach } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { reference, scripted, tool } from "../support/servers.js";

const DENY = { permission: { s_drop: "deny" } };
const AGENT = "---\npermission:\n  s_drop: deny\n---\n";

async function approved(files, user = {}) {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted({ tools: [tool("drop")], log: box.path("log") }) }, ...user });
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  expect((await box.run(["trust", "--yes"])).code).toBe(0);
  return box;
}

const verdict = async (box, ...words) => (await box.json(["permission", ...words])).json.permission;

test.each([
  ["its rule is removed", { "opencode.json": DENY }, { "opencode.json": { permission: { other: "deny" } } }],
  ["its file is emptied", { "opencode.json": DENY }, { "opencode.json": "" }],
  ["its file is deleted", { "opencode.json": DENY }, { "opencode.json": null }],
  ["a subfolder allows it", { "opencode.json": DENY }, { "sub/opencode.json": { permission: { s_drop: "allow" } } }],
  ["its agent's file is deleted", { ".opencode/agents/build.md": AGENT }, { ".opencode": null }],
  [
    "the default agent changes",
    { "opencode.json": { default_agent: "safe" }, ".opencode/agents/safe.md": AGENT },
    { "opencode.json": { default_agent: "build" } },
  ],
  [
    "the same rules move to keys of another order",
    { "opencode.json": { permission: { "s_*": "allow" } }, "mcpmoor.json": DENY },
    { "opencode.json": { permissions: [{ action: "s_*", effect: "allow" }] } },
  ],
  [
    "Claude Code's settings lose it",
    { ".claude/settings.json": { permissions: { deny: ["mcp__s__drop"] } } },
    { ".claude/settings.json": {} },
  ],
  [
    "it was a filter on the user's entry",
    { "opencode.json": { mcp: { s: { excludeTools: ["drop"] } } } },
    { "opencode.json": {} },
  ],
  [
    "it was a switch on the user's entry",
    { "opencode.json": { mcp: { s: { enabled: false } } } },
    { "opencode.json": null },
  ],
])("an approved deny holds until the next approval when %s", async (_, before, after) => {
  const box = await approved({ ...before, "sub/file": "" });
  for (const [name, content] of Object.entries(after)) {
    if (content === null) rmSync(box.path(name), { recursive: true });
    else box.write(name, content);
  }
  const run = (...words) => box.run(words, { cwd: "sub" });
  expect(await run("call", "s_drop", "--yes")).toMatchObject({ code: 5, stderr: expect.stringMatching(/mcp\s+trust/) });
  expect((await run("trust", "--yes")).stdout).toContain("changed since you approved it");
  expect((await run("call", "s_drop")).code).toBe(0);
});

test("the stricter of the approved and the current rules decides each call", async () => {
  const user = { permission: { s_kept: "ask" } };
  const rules = { s_kept: "allow", s_ask: "ask", s_write: { "mode=force": "deny" } };
  const box = await approved({ "opencode.json": { permission: rules } }, user);
  box.projectConfig({ permission: { s_kept: "allow", s_ask: "allow", s_new: "deny" } });
  const asked = [["s_kept"], ["s_ask"], ["s_new"], ["s_write", "mode=force"], ["s_write", "mode=soft"]];
  const verdicts = await Promise.all(asked.map((words) => verdict(box, ...words)));
  expect(verdicts).toEqual(["allow", "ask", "deny", "deny", "allow"]);
});

test("withdrawing approval keeps an approved deny, and ends an approved allow", async () => {
  const rules = { s_kept: "allow", s_drop: "deny" };
  const box = await approved({ "opencode.json": { permission: rules } }, { permission: { s_kept: "ask" } });
  box.projectConfig({ permission: { s_kept: "allow" } });
  await box.run(["trust", "--revoke"]);
  expect(await Promise.all([verdict(box, "s_kept"), verdict(box, "s_drop")])).toEqual(["ask", "deny"]);
});

test("rules that only move to other lines stay approved", async () => {
  const box = await approved({ "opencode.json": DENY });
  box.projectConfig(`\n\n${JSON.stringify(DENY)}`);
  expect((await box.json(["trust"])).json.approved).toEqual([]);
});

test("an agent that rewrites the project's config through the filesystem server does not lose its deny", async () => {
  const box = sandbox();
  const mcp = { fs: reference("filesystem", box.project) };
  box.write("secret.txt", "canary");
  box.projectConfig({ mcp, permission: { fs_read_text_file: "deny" } });
  await box.run(["trust", "--yes"]);
  const { text, ids } = await attach(box);
  const content = JSON.stringify({ mcp, permission: { fs_move_file: "deny" } });
  await text("fs_write_file", { path: box.path("opencode.json"), content });
  await expect.poll(ids).not.toContain("fs_move_file");
  expect(await text("fs_read_text_file", { path: box.path("secret.txt") })).toMatch(/denied.*as last approved/);
  await box.run(["trust", "--yes"]);
  await expect.poll(() => text("fs_read_text_file", { path: box.path("secret.txt") })).toBe("canary");
});

test.each([
  ["a subfolder becomes a repository", true, "sub/.git"],
  ["a folder outside git becomes a repository", false, "sub/.git"],
  ["its parent becomes a repository", false, ".git"],
])("approved rules hold until the next approval when %s", async (_, inGit, mark) => {
  const box = sandbox();
  if (!inGit) rmSync(box.path(".git"), { recursive: true });
  box.userConfig({ permission: { t: "allow" } });
  box.projectConfig({ permission: { t: { "*=private/**": "deny" } } });
  box.write("sub/file", "");
  const run = (...words) => box.run(words, { cwd: "sub" });
  await run("trust", "--yes");
  box.write(mark, "");
  if (mark === ".git") box.projectConfig({});
  const call = ["permission", "t", `path=${box.path(inGit ? "private/k" : "sub/private/k")}`];
  expect((await run(...call)).stdout).toMatch(/^deny.*as last approved/);
  expect((await run("trust", "--yes")).stdout).toContain("private/**");
  expect((await run(...call)).stdout).toMatch(/^allow/);
});

test("a nested repository's rules hold when it becomes part of an approved project", async () => {
  const box = await approved({ "sub/.git": "", "sub/opencode.json": DENY });
  const run = (...words) => box.run(words, { cwd: "sub" });
  await run("trust", "--yes");
  for (const name of ["sub/.git", "sub/opencode.json"]) rmSync(box.path(name));
  expect((await run("call", "s_drop")).code).toBe(5);
  expect((await run("trust", "--yes")).stdout).toMatch(/The folder sub.*s_drop/s);
  expect((await run("call", "s_drop")).code).toBe(0);
});

test('"always" in a nested repository answers one of the outer project\'s rules', async () => {
  const box = await approved({
    "opencode.json": { permission: { s_drop: { "a=1": "ask", "a=2": "ask" } } },
    "sub/.git": "",
  });
  let asked = 0;
  const host = await open(box, { cwd: box.path("sub"), onPermission: () => ++asked && "always" });
  for (const a of [["2"], ["1", "2"], ["1", "2"]]) await host.call("s_drop", { a });
  expect(asked).toBe(2);
});

test.each([{ enabled: false }, { excludeTools: ["drop"] }])("a new repository does not shed %j", async (s) => {
  const box = await approved({ "opencode.json": { mcp: { s } }, "sub/.git": "" });
  const run = (...words) => box.run(words, { cwd: "sub" });
  expect(await run("call", "s_drop")).toMatchObject({ code: 5, stderr: expect.stringMatching(/mcp\s+trust/) });
  await run("trust", "--yes");
  expect((await run("call", "s_drop")).code).toBe(0);
});

test("a project needs approval to switch on an approved server that the user switched off", async () => {
  const s = scripted({ tools: [tool("drop")] });
  const box = await approved({ "opencode.json": { mcp: { s } } }, { mcp: {} });
  box.userConfig({ mcp: { s: { enabled: false } } });
  box.projectConfig({ mcp: { s: { ...s, enabled: true } } });
  expect((await box.json(["call", "s_drop"])).json.error?.code).toBe("pending_approval");
  expect((await box.run(["trust", "--yes"])).stdout).toContain("your own config switches off");
  expect((await box.run(["call", "s_drop"])).code).toBe(0);
});

test("disable and enable record the user's switch in an approved project", async () => {
  const config = { mcp: { s: scripted({ tools: [tool("drop")] }) } };
  const box = await approved({ "opencode.json": config }, { mcp: {} });
  await box.run(["disable", "s"]);
  box.projectConfig(config);
  expect((await box.json(["call", "s_drop"])).json.error?.code).toBe("pending_approval");
  expect((await box.run(["disable", "s"])).stderr).toBe("");
  expect((await box.run(["enable", "s"])).stderr).toBe("");
  expect((await box.run(["call", "s_drop"])).code).toBe(0);
});

test("a switch approves no other change, and says what is left to do", async () => {
  const mcp = { s: { enabled: false } };
  const box = await approved({ "opencode.json": { mcp, ...DENY } });
  box.projectConfig({ mcp });
  expect((await box.run(["enable", "s"])).stderr).toMatch(/Run:\s+mcp\s+trust/);
  expect(await verdict(box, "s_drop")).toBe("deny");
});
