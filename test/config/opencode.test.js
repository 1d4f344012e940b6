import { describe, expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { actions, load } from "./support.js";

describe("an agent's file", () => {
  const BAD_ESCAPE = '---\npermission:\n  bash:\n    "grep a\\|b *": allow\n---\n';

  test("a description that starts with a bracket is text", async () => {
    const box = sandbox();
    box.write(".opencode/agents/a.md", "---\ndescription: [beta] reviews\npermission:\n  db_drop: deny\n---\n");
    expect(await actions(box, ["db read", "db drop"], { agent: "a" })).toEqual(["allow", "deny"]);
  });

  test.each([BAD_ESCAPE, "---\ntools: Read, Grep\n---\n", "---\na: b\n"])("%j costs only that agent", async (text) => {
    const box = sandbox();
    const file = box.write(".opencode/agents/a.md", text);
    expect(await actions(box, ["db read"])).toEqual(["allow"]);
    await expect(actions(box, [], { agent: "a" })).rejects.toThrow(`${file}:`);
  });

  test("the default agent does not run without its rules", async () => {
    const box = sandbox();
    box.write(".opencode/agents/build.md", BAD_ESCAPE);
    await expect(actions(box, [])).rejects.toThrow("build.md:4");
  });

  test("a project cannot escape the user's broken default agent by naming another", async () => {
    const box = sandbox();
    box.write("~/.config/opencode/agents/build.md", BAD_ESCAPE);
    box.projectConfig({ default_agent: "plan" });
    expect(await actions(box, ["db read"])).toEqual(["deny"]);
  });
});

describe("placeholders outside an entry's text", () => {
  const RULES = { permission: { bash: "{env:MODE}", "{env:SERVER}_drop": "deny", db_write: "{env:MODE}" } };
  const entry = (enabled) => `{"type": "local", "command": ["a"], "enabled": ${enabled}, "timeout": {env:MS}}`;

  test("a rule takes its action and its pattern from variables", async () => {
    const box = sandbox();
    box.projectConfig(RULES);
    const env = { MODE: "ask", SERVER: "db" };
    expect(await actions(box, ["db read", "db write", "db drop"], { env })).toEqual(["allow", "ask", "deny"]);
  });

  test("a rule whose action is not set denies", async () => {
    const box = sandbox();
    box.projectConfig(RULES);
    expect(await actions(box, ["db read", "db write"])).toEqual(["allow", "deny"]);
  });

  test("one without quotes gives a switch or a number", async () => {
    const box = sandbox();
    box.projectConfig(`{"mcp": {"a": ${entry("{env:ON}")}}} // {env:ON}`);
    const { named } = await load(box, { env: { ON: "false", MS: "5000" } });
    expect(named.a.definition).toMatchObject({ enabled: false, timeout: 5000 });
  });

  test.each([undefined, 'true, "cwd": "made-up-secret"'])("the value %j costs only its entry", async (ON) => {
    const box = sandbox();
    box.projectConfig(`{"mcp": {"a": ${entry("{env:ON}")}, "b": ${entry(true)}}}`);
    const { problems, named } = await load(box, { env: { ON, MS: "5000" } });
    expect(problems).toMatchObject([{ server: "a", severity: "entry" }]);
    expect(JSON.stringify(named)).not.toContain("made-up-secret");
  });
});
