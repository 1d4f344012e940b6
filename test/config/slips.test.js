import { expect, test } from "vitest";
import { Host } from "../../src/host/host.js";
import { sandbox } from "../support/sandbox.js";
import { local, placesOf } from "./support.js";

const STRICT = { reviewer: { permission: { "*": "deny" } } };

/** The verdict on the tool `drop` of the first server, or the message that stops everything. */
async function outcome(config, agentFile) {
  const box = sandbox();
  box.userConfig({ mcp: { s: local("a") }, ...config });
  if (agentFile) box.write("~/.config/opencode/agents/build.md", agentFile);
  try {
    const host = await Host.open(placesOf(box), { isLongLived: false });
    const [entry] = host.servers.entries();
    const id = `${entry.name.replace(".", "_")}_drop`;
    return host.verdicts.forTool({ id, plainId: id, server: entry.name, name: "drop" }, entry).action;
  } catch (error) {
    return `${error.message} ${error.hint}`;
  }
}

test.each([
  [
    { default_agent: "reveiwer", agent: STRICT },
    /Did you mean "reviewer"\? Correct "default_agent" in .*opencode\.json/,
  ],
  [{ defaultAgent: "reviewer", agent: STRICT }, /Did you mean "default_agent"/],
  [{ mcp: { s: { ...local("a"), permission: { drop: "deny" } } } }, /belongs at the top of the file/],
  [{ mcp: { s: local("a"), permission: { s_drop: "deny" } } }, /belongs at the top of the file/],
  [{ s_drop: "deny" }, /stands outside "permission"/],
  [{ mcp: { s: { ...local("a"), excludeTools: ["s_drop"] } } }, /^deny$/],
  [{ mcp: { s: { ...local("a"), excludeTools: ["d*"] } } }, /^deny$/],
  [{ mcp: { "my.s": local("a") }, permission: { "my.s_*": "deny" } }, /^deny$/],
  [{ mcp: { "my.s": local("a") }, permission: { "*": "deny", "my_s_*": "allow" } }, /^allow$/],
  [{ default_agent: "theirs", plugin: ["agents"] }, /^allow$/],
  [{ default_agent: "ask", agent: { ask: {} } }, /^allow$/],
])("a slip in a config's guard holds, or stops everything: %j", async (config, expected) => {
  expect(await outcome(config)).toMatch(expected);
});

test("a file that is read alone may name a default agent from the folder beside it", async () => {
  const box = sandbox();
  const configFile = box.projectConfig({ default_agent: "executor" });
  const host = await Host.open(placesOf(box), { isLongLived: false, configFile });
  expect(host.snapshot.policy.agent).toBe("executor");
});

test.each([
  ["---\npermission:\ns_drop: deny\n---\n", /build\.md:3: .*stands outside "permission"/],
  ["---\ntools:\ns_drop: false\n---\n", /stands outside "tools"/],
  ["<!-- Ours -->\n---\npermission:\n  s_drop: deny\n---\n", /must begin the file/],
  ["---yaml\npermission:\n  s_drop: deny\n---\n", /^deny$/],
  ["# Writer\n\n---\n\nFor example:\n\ntools:\n  a: false\n\n---\n", /^allow$/],
  ["---\ntitle: Review: deep\napproval_mode: ask\npermission:\n  s_drop: ask\n---\n", /^ask$/],
  ["Write agents like this:\n\n---\npermission:\n  s_drop: deny\n---\n", /^allow$/],
])("so does one in an agent's file: %j", async (text, expected) => {
  expect(await outcome({}, text)).toMatch(expected);
});
