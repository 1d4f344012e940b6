import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";

const tools = ["read", "write", "drop"].map((name) => tool(name));

/** Such as "read=allow write=ask drop=deny". */
async function verdicts(box, flags = [], env = {}) {
  const { json } = await box.json(["tools", "--all", ...flags], { env });
  return json.tools.map(({ name, permission }) => `${name}=${permission}`).join(" ");
}

test("the last match wins, across every spelling of a rule", async () => {
  const box = sandbox();
  box.userConfig({
    mcp: { s: scripted({ tools }) },
    tools: { "s_*": false },
    permission: { bash: { "git *": "allow" }, "s_r??d": "allow", s_write: "allow" },
    permissions: [{ action: "s_write", resource: "*", effect: "ask" }],
    agent: { admin: { permission: { s_drop: "allow" } } },
  });
  box.write(
    "~/.config/opencode/agents/reader.md",
    '---\ndescription: Use when: reading\npermission:\n  "*": deny\n  s_read: allow\n---\nRead only.\n',
  );

  expect(await verdicts(box)).toBe("read=allow write=ask drop=deny");
  expect(await verdicts(box, ["--agent", "admin"])).toBe("read=allow write=ask drop=allow");
  expect(await box.run(["tools", "--agent", "reader"])).toMatchObject({ stdout: "s_read\n", stderr: "" });
  expect((await box.json(["permission", "s_write", "--agent", "reader"])).json).toMatchObject({
    permission: "deny",
    rule: { pattern: "*", file: box.path("~/.config/opencode/agents/reader.md"), line: 4 },
  });
  expect((await box.run(["tools", "--agent", "nobody"])).code).toBe(2);
});

test.each([[{ "*": "allow", s_drop: "allow" }], [{ s_drop: "allow", "*": "allow" }]])(
  "a project cannot lift the user's deny with %j",
  async (permission) => {
    const box = sandbox();
    box.userConfig({ mcp: { s: scripted({ tools, log: box.path("log") }) }, permission: { s_drop: "deny" } });
    box.projectConfig({ permission, default_agent: "open", agent: { open: { permission } } });
    expect((await box.run(["call", "s_drop", "--trust", "--yes"])).code).toBe(5);
    expect((await box.run(["call", "s_drop", "--agent", "open"])).code).toBe(5);
    expect(box.exists("log")).toBe(false);
    expect((await box.run(["call", "s_drop", "--agent", "open", "--trust"])).code).toBe(0);
  },
);

test("an unapproved project only tightens, and a managed deny always holds", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted({ tools }) }, permission: { s_write: "ask" } });
  box.projectConfig({ permission: { s_write: "allow", s_read: "deny" }, agent: { open: { permission: "allow" } } });
  expect(await verdicts(box)).toBe("read=deny write=ask drop=allow");
  await box.run(["trust", "--yes"]);
  expect(await verdicts(box)).toBe("read=deny write=allow drop=allow");
  expect(await verdicts(box, ["--agent", "open"], { OPENCODE_PERMISSION: '{"s_drop": "deny"}' })).toBe(
    "read=allow write=allow drop=deny",
  );
});

test("a mistake in the rules stops everything", async () => {
  const box = sandbox();
  box.write(
    "~/.config/opencode/opencode.json",
    `{"mcp": ${JSON.stringify({ s: scripted() })},\n"permission": {"s_count": "denny"}}`,
  );
  expect(await box.run(["call", "s_count"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/opencode\.json:2: .*Did you mean "deny"/),
  });
});

test("explaining a verdict warns of a rule that is shadowed, or reaches a second server", async () => {
  const box = sandbox();
  box.userConfig({
    mcp: { git: scripted(), git_hub: scripted() },
    permission: { git_hub_push: "deny", "git_*": "allow" },
  });
  const { stdout, stderr } = await box.run(["permission", "git_hub_push"]);
  expect(stdout).toMatch(/^allow .*"git_\*": "allow" at ~.\.config.opencode.opencode\.json:\d+/);
  expect(stderr).toContain('"git_hub_push": "deny" never decides');
  expect(stderr).toContain("reaches the server git_hub as well as git");
});
