import { expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { sandbox } from "../support/sandbox.js";
import { listen, scripted } from "../support/servers.js";
import { useFixture } from "./support.js";

test.each([
  ["opencode", ["moor", "fallback"], { hidesExit: true }],
  ["opencode-nested", ["moor"], { hidesExit: true }],
  ["claude-code", ["moor", "fallback", "$WORD", "{env:WORD}"], { hidesExit: true }],
  ["claude-desktop", ["${WORD}", "{env:WORD}", "<env:WORD>", "{file:server.mjs}"], { hasRemote: false }],
  ["cursor", ["moor", "my prøject", expect.stringMatching(/home$/)], {}],
  ["vscode", ["moor", "green"], {}],
  ["codex", ["{env:WORD}"], { hidesExit: true }],
  ["gemini", ["moor", "moor", "fallback"], { hidesExit: true }],
  ["windsurf", ["moor", "from a file"], { hidesExit: true }],
  ["zed", ["$WORD"], {}],
  ["cline", ["moor"], {}],
  ["copilot", ["moor", "fallback", "${env:WORD}"], { hidesExit: true }],
  ["kiro", ["moor"], { hidesExit: true }],
  ["roo", ["moor"], { hidesExit: true }],
  ["amazon-q", ["${env:WORD}"], {}],
])("the servers of %s connect", async (name, argv, { hidesExit = false, hasRemote = true }) => {
  const box = sandbox({ projectName: "my prøject" });
  const { port, requests } = await listen(scriptedHandler());
  useFixture(box, name, (text) => text.replace("127.0.0.1:3000", `127.0.0.1:${port}`));
  box.write("~/word.txt", "from a file\n");
  const from = /^(opencode|claude-code)/.test(name) ? [] : ["--from", name];
  const run = (...args) => box.json([...args, "--trust", ...from], { env: { WORD: "moor" } });

  const [{ json: listed }, { json: called }] = await Promise.all([run("tools"), run("call", "local_env")]);
  const ids = listed.tools.map(({ id }) => id);
  expect(listed.unavailable).toEqual([]);
  expect([ids.includes("local_exit"), ids.includes("remote_echo")]).toEqual([!hidesExit, hasRemote]);
  expect(requests.at(-1)?.headers["x-word"]).toBe(hasRemote ? "moor" : undefined);
  expect(JSON.parse(called.content[0].text)).toMatchObject({ argv, env: { GREETING: "hello moor" }, cwd: box.project });
});

test("with nothing configured, other hosts' files are pointed out; a project's still need approval", async () => {
  const box = sandbox();
  useFixture(box, "cursor");
  const [empty, pending] = await Promise.all([box.run(["list"]), box.json(["list", "--from", "all"])]);
  expect(empty.code).toBe(0);
  expect(empty.stderr).toMatch(/Cursor has 2 servers in .cursor.mcp.json.*--from cursor.*mcp import cursor/s);
  expect(pending.json.servers.map(({ status }) => status)).toEqual(["pending_approval", "pending_approval"]);
});

test("a VS Code password is masked whatever its name, and an input named path is not PATH", async () => {
  const box = sandbox();
  const [command, ...args] = scripted({ stderr: "refused $WORD in $PLACE\n", exitCode: 1 }).command;
  const env = { WORD: "${input:word}", PLACE: "${input:path}" };
  const inputs = [{ id: "word", password: true }, { id: "path" }];
  const file = box.write(".vscode/mcp.json", { inputs, servers: { s: { command, args, env } } });
  const { all } = await box.run(["list", "--config", file], { env: { WORD: "sesame", INPUT_PATH: "cave" } });
  expect(all).toContain("refused *** in cave");
  expect(all).not.toContain("sesame");
});
