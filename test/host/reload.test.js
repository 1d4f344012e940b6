import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { attach } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";

const server = scripted({ tools: [tool("read"), tool("drop")] });
const idsOf = async (host) => (await host.tools()).map(({ id }) => id);

/** Writes each content in turn, again and again, until the test ends. Null deletes the file. */
function keepRewriting(box, name, contents, everyMs) {
  let turn = 0;
  const timer = setInterval(() => {
    const content = contents[turn++ % contents.length];
    if (content === null) rmSync(box.path(name), { force: true });
    else box.write(name, content);
  }, everyMs);
  box.beforeRemoval(() => clearInterval(timer));
}

test("a gateway takes up a revocation and a new deny while another file is broken", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server } });
  box.write(".mcp.json", { mcpServers: { p: { command: server.command[0], args: server.command.slice(1) } } });
  await box.run(["trust", "--yes"]);
  const { ids, output } = await attach(box);
  box.write(".mcp.json", "{");
  await expect.poll(() => output.stderr).toMatch(/\.mcp\.json.*last good/s);
  box.userConfig({ mcp: { s: server }, permission: { s_drop: "deny" } });
  await expect.poll(async () => (await ids()).sort()).toEqual(["p_drop", "p_read", "s_read"]);
  await box.run(["trust", "--revoke"]);
  await expect.poll(ids).toEqual(["s_read"]);
});

test.each([
  ["a file of rules", "~/.config/mcpmoor/mcpmoor.json", { permission: { s_drop: "deny" } }, "{"],
  ["a rule", "~/.config/mcpmoor/mcpmoor.json", { permission: { s_drop: "deny" } }, { permission: { s_drop: "denny" } }],
  ["Claude Code's settings", "~/.claude/settings.json", { permissions: { deny: ["mcp__s__drop"] } }, "{"],
  [
    "an agent",
    "~/.config/opencode/agents/build.md",
    "---\npermission:\n  s_drop: deny\n---\n",
    "---\npermission: [\n---\n",
  ],
])("%s that breaks keeps its deny, and a new deny elsewhere applies", async (_, name, good, broken) => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server, t: server } });
  box.write(name, good);
  const host = await open(box);
  box.write(name, broken);
  box.userConfig({ mcp: { s: server, t: server }, permission: { "t_*": "deny" } });
  await expect(host.reload()).rejects.toThrow(name.split("/").at(-1));
  await expect.poll(() => idsOf(host)).toEqual(["s_read"]);
});

test.each([
  ["a lock file breaks", (box) => box.write("mcp.lock.json", "{"), "lock file"],
  ["the agent in use is deleted", (box) => rmSync(box.path(".opencode"), { recursive: true }), 'no agent "safe"'],
])("a new deny applies after %s", async (_, damage, message) => {
  const box = sandbox();
  box.projectConfig({ mcp: { s: server } });
  box.write(".opencode/agents/safe.md", "Take care.");
  const host = await open(box, { trust: true, agent: "safe" });
  damage(box);
  box.userConfig({ permission: { s_drop: "deny" } });
  await expect(host.reload()).rejects.toThrow(message);
  await expect.poll(() => idsOf(host)).toEqual(["s_read"]);
});

test("a file that is rewritten without pause delays neither a list nor a new deny", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server } });
  keepRewriting(box, "~/.claude.json", [{ numStartups: 1 }, { numStartups: 2 }], 50);
  const { ids } = await attach(box);
  expect(await ids()).toEqual(["s_read", "s_drop"]);
  box.userConfig({ mcp: { s: server }, permission: { s_drop: "deny" } });
  expect(await ids()).toEqual(["s_read"]);
});

test("a file that is often empty, half written or gone gains its new deny, and never loses it", async () => {
  const box = sandbox();
  const name = "~/.config/mcpmoor/mcpmoor.json";
  box.userConfig({ mcp: { s: server } });
  box.write(name, { permission: { other: "deny" } });
  const host = await open(box);
  const whole = JSON.stringify({ permission: { s_drop: "deny" } });
  keepRewriting(box, name, ["", whole.slice(0, 20), whole, null, "// A comment\n", whole], 10);
  await expect.poll(() => idsOf(host)).toEqual(["s_read"]);
  for (let look = 0; look < 20; look++) {
    expect(await idsOf(host)).toEqual(["s_read"]);
    await sleep(13);
  }
});

test("a file of the user's that stays empty loses its rules", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server } });
  box.write("~/.config/mcpmoor/mcpmoor.json", { permission: { s_drop: "deny" } });
  const host = await open(box);
  box.write("~/.config/mcpmoor/mcpmoor.json", "");
  await host.reload();
  expect(await idsOf(host)).toEqual(["s_read", "s_drop"]);
});

test("a new deny lands when the same edit breaks an entry", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server, other: server } });
  const host = await open(box);
  await host.tools();
  box.userConfig({ mcp: { s: server, other: { type: "local", command: 5 } }, permission: { s_drop: "deny" } });
  await expect.poll(() => idsOf(host)).toEqual(["s_read"]);
});

test("a deny holds for the first call of a process that was too busy to notice it", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server } });
  const host = await open(box);
  await host.call("s_drop", {});
  box.userConfig({ mcp: { s: server }, permission: { s_drop: "deny" } });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  await expect(host.call("s_drop", {})).rejects.toMatchObject({
    code: "denied",
    hint: expect.not.stringMatching(/sent/),
  });
});

test("an agent's file that is added to a subfolder is noticed", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: server } });
  box.write("~/.config/opencode/agents/team/other.md", "Take care.");
  const host = await open(box);
  await host.reload();
  await idsOf(host);
  box.write("~/.config/opencode/agents/team/new.md", "---\nname: build\npermission:\n  s_drop: deny\n---\n");
  expect(await idsOf(host)).toEqual(["s_read"]);
});
