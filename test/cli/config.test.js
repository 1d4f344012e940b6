import { expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { BIN, ROOT, sandbox } from "../support/sandbox.js";
import { listen, scripted } from "../support/servers.js";

test("a value with backslashes, quotes, a line break or another placeholder arrives unchanged", async () => {
  const box = sandbox();
  const env = { WINDOWS: "C:\\Users\\new", QUOTES: `"a", 'b' $& }`, LINES: "one\ntwo", AGAIN: "{env:WINDOWS}{file:x}" };
  const environment = Object.fromEntries(Object.keys(env).map((name) => [`GOT_${name}`, `<{env:${name}}>`]));
  box.write("~/.config/opencode/word.txt", "\ufeff{env:WINDOWS}\r\n");
  box.userConfig({ mcp: { s: scripted({}, { environment: { ...environment, GOT_FILE: "{file:word.txt}" } }) } });
  const got = JSON.parse((await box.run(["call", "s_env"], { env })).stdout).env;
  for (const [name, value] of Object.entries(env)) expect(got[`GOT_${name}`]).toBe(`<${value}>`);
  expect(got.GOT_FILE).toBe("{env:WINDOWS}");
});

test("an unset or empty variable fails its server alone, which gets no request", async () => {
  const box = sandbox();
  const { entry, requests } = await listen(scriptedHandler());
  const needing = (name) => ({ ...entry, headers: { Authorization: `Bearer {env:${name}}` } });
  const off = { ...needing("UNSET"), enabled: false };
  box.userConfig({ mcp: { unset: needing("UNSET"), empty: needing("EMPTY"), off, healthy: scripted() } });
  const { code, json } = await box.json(["list"], { env: { EMPTY: "" } });
  expect(json.servers.map(({ status }) => status)).toEqual(["failed", "failed", "disabled", "connected"]);
  expect(json.servers[0].error.message).toMatch(/UNSET is not set, and "headers.Authorization" \(.*opencode.json:7\)/);
  expect(json.servers[1].error.message).toContain("EMPTY is empty");
  expect([code, requests]).toEqual([1, []]);
});

test("a README's entry works, a slip fails one server, and a broken file is never read as no servers", async () => {
  const box = sandbox();
  const [command, ...args] = scripted().command;
  const file = box.userConfig({ mcpServers: { pasted: { command, args, env: { A: "1" } }, slip: { comand: "a" } } });
  const { servers } = (await box.json(["list"])).json;
  expect(servers).toMatchObject([
    { status: "connected", source: file },
    { status: "failed", error: { message: expect.stringMatching(/opencode.json:14: .*Did you mean "command"/) } },
  ]);

  box.userConfig('{\n"mcp": {"a": {"headers": {"Authorization": "made-up-secret"\n"B": "c"}}}}');
  const [listed, shown] = await Promise.all([box.run(["list"]), box.json(["config"])]);
  expect(listed).toMatchObject({ code: 2, stderr: expect.stringContaining("opencode.json:3: Syntax error: a comma") });
  expect(shown).toMatchObject({ code: 2, json: { problems: [{ file, line: 3 }] } });
  expect(listed.all + shown.all).not.toMatch(/made-up-secret|No MCP servers/);
});

test.skipIf(process.platform === "win32")("a deleted working folder is an error, and help needs none", async () => {
  const box = sandbox();
  const inDeleted = (folder, ...words) => {
    const line = `mkdir ${folder} && cd ${folder} && rmdir ../${folder} && exec "$@"`;
    return box.spawn("sh", ["-c", line, "sh", process.execPath, BIN, ...words]).done;
  };
  const [tools, help] = await Promise.all([inDeleted("a", "tools", "--json"), inDeleted("b", "help", "call")]);
  expect([tools.code, JSON.parse(tools.stdout).error.message]).toEqual([2, "The current folder no longer exists."]);
  expect(help).toMatchObject({ code: 0, stdout: expect.stringContaining("Usage: mcp call") });
});

test("the version is a JSON document under --json", async () => {
  const { version } = JSON.parse(sandbox().read(`${ROOT}package.json`));
  expect((await sandbox().json(["--version"])).json).toEqual({ version });
});

test("config shows each origin, and starts, resolves and writes nothing", async () => {
  const box = sandbox();
  const environment = { A: "{env:CANARY}", B: "{file:absent}", API_KEY: "written-secret" };
  const source = box.projectConfig({ mcp: { s: scripted({ pids: box.path("pids") }, { environment }) } });
  const options = { env: { CANARY: "canary-value" } };
  const [plain, { code, json, all }] = await Promise.all([box.run(["config"], options), box.json(["config"], options)]);
  expect(json).toMatchObject({
    servers: [{ name: "s", type: "local", enabled: true, scope: "project", source }],
    problems: [],
  });
  expect(plain.stdout).toContain("project scope · opencode.json:3");
  expect(plain.all + all).not.toMatch(/canary-value|written-secret/);
  expect([code, box.exists("pids"), box.exists(box.data)]).toEqual([0, false, false]);
});

test("a default agent that does not exist is a problem, with its line", async () => {
  const box = sandbox();
  const file = box.projectConfig({ agent: { reviewer: {} }, default_agent: "reveiwer" });
  const { code, json } = await box.json(["config"]);
  expect([code, json.problems]).toMatchObject([
    0,
    [{ file, line: 5, message: expect.stringContaining('"reviewer"?') }],
  ]);
});
