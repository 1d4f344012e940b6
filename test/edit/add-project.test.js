import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { unfitForOpenCode } from "../../src/edit/opencode-fit.js";
import { load, local, remote } from "../config/support.js";
import { sandbox } from "../support/sandbox.js";
import { scripted } from "../support/servers.js";

const add = (box, args, options) => box.run(["add", "--no-connect", "--scope", "project", ...args], options);
const entriesIn = (box, file) => JSON.parse(box.read(file)).mcp;

test("a project's server that names a file works from a subfolder, with no absolute path", async () => {
  const box = sandbox();
  box.write("server.mjs", `import "${pathToFileURL(scripted().command[1])}";`);
  box.write("sub/file", "");
  await add(box, ["s", "--", "node", "server.mjs"]);
  expect(entriesIn(box, "mcpmoor.json")).toEqual({ s: { ...local("node", "server.mjs"), cwd: "{project:path}" } });
  expect((await box.run(["call", "s_count"], { cwd: "sub" })).stdout).toBe("1\n");
});

test("a snippet, a preset and --cwd that are added in a subfolder are tied to the project too", async () => {
  const box = sandbox();
  box.write("sub/server.mjs", "");
  const lines = [
    ["pasted", '{"command": "node", "args": ["server.mjs"]}'],
    ["filesystem", "."],
    ["--cwd", "..", "up", "a"],
  ];
  await Promise.all(lines.map((words) => add(box, words, { cwd: "sub" })));
  expect(entriesIn(box, "mcpmoor.json")).toMatchObject({
    pasted: { cwd: "{project:path}/sub" },
    filesystem: { cwd: "{project:path}", command: expect.arrayContaining(["./sub"]) },
    up: { cwd: "{project:path}" },
  });
});

test("what OpenCode would misread goes to mcpmoor.json, and the rest to opencode.json", async () => {
  const box = sandbox();
  await add(box, ["plain", "--env", "X", "--", "a"]);
  await add(box, ["ours", "--env", "X={env:X:-d}", "--", "a"]);
  expect([entriesIn(box, "opencode.json"), entriesIn(box, "mcpmoor.json")].map(Object.keys)).toEqual([
    ["plain"],
    ["ours"],
  ]);
});

test.each([
  ["opencode.json", "X={env:X:-d}", 'OpenCode would misread "environment.X"'],
  ["other.json", "X={cmd:a}", "would be plain text"],
])("--config %s refuses %s", async (file, variable, cause) => {
  const box = sandbox();
  const { code, stderr } = await box.run(["add", "s", "--config", file, "--env", variable, "--", "a"]);
  expect([code, stderr, box.exists(file)]).toEqual([2, expect.stringContaining(cause), false]);
});

test("OpenCode is given only the fields and placeholders that it reads as we do", () => {
  const texts = ["<env:X>", "{env::X}", "{env:X:-}", "{project:name}", "{cmd:a}", "{keychain::A}", "{env:a b}"];
  expect(texts.filter((text) => !unfitForOpenCode(local("a", text)))).toEqual([]);
  const url = remote("https://example.test/{env:X}");
  const fields = [{ transport: "sse" }, { timeout: { idle: 1 } }, { oauth: { issuer: "a" } }, { excludeTools: ["a"] }];
  const unfit = fields.map((field) => unfitForOpenCode({ ...url, ...field }));
  expect(unfit).toEqual(["transport", "timeout", "oauth.issuer", "excludeTools"]);
  expect(unfitForOpenCode({ ...url, headers: { A: "{file:~/a}" }, oauth: { scope: "a" }, timeout: 1 })).toBeUndefined();
});

test.each([
  '{"mcp": {"s": {"type": "local", "command": ["a"], "environment": {"T": "{cmd:a} {keychain:B}"}}}}',
  '{"mcpServers": {"s": {"command": "a", "env": {"T": "{cmd:a} {keychain:B}"}}}}',
])("pasted text is escaped: %s", async (snippet) => {
  const box = sandbox();
  await add(box, [snippet]);
  expect((await load(box)).servers[0].fields.environment).toEqual({ T: "{cmd::a} {keychain::B}" });
});
