import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { expect, test } from "vitest";
import { findPlaces } from "../../src/base/places.js";
import { otherHosts } from "../../src/config/hosts.js";
import { madeUp } from "../config/made-up-tokens.js";
import { BIN, ROOT, sandbox } from "../support/sandbox.js";
import { listen, scripted } from "../support/servers.js";

const { mixed } = madeUp("offline");
const withKey = (key) => ({ mcpServers: { s: { command: "server", env: { API_KEY: key } } } });
const failures = ({ json }) => json.checks.filter(({ ok }) => !ok);
const offline = (box, ...args) => box.json(["check", "--offline", ...args]);

test.each([[[]], [["--trust"]]])("--offline starts, runs and contacts nothing, with the flags %j", async (flags) => {
  const box = sandbox();
  const remote = await listen((_, response) => response.end());
  const mark = `require("fs").writeFileSync(${JSON.stringify(box.path("ran"))}, "")`;
  const touch = `"${process.execPath}" "${box.write("mark.cjs", mark)}"`;
  box.write("mcpmoor.json", {
    mcp: {
      local: { type: "local", command: [process.execPath, box.path("mark.cjs")] },
      remote: { ...remote.entry, headersHelper: touch, headers: { "X-Key": `{cmd:${touch}}` } },
    },
  });
  box.write(".opencode/tools/mark.js", `import ${JSON.stringify(box.path("mark.cjs"))};`);
  const { code, all } = await offline(box, ...flags);
  expect({ code, ran: box.exists("ran"), requests: remote.requests }, all).toEqual({
    code: 0,
    ran: false,
    requests: [],
  });
});

test("--offline passes a project with no config", async () => {
  expect(await offline(sandbox())).toMatchObject({ code: 0, json: { checks: [{ name: "secret", ok: true }] } });
});

test("--offline makes each check that needs no server", async () => {
  const box = sandbox();
  box.projectConfig({
    mcp: { broken: { type: "remote" }, loose: { type: "local", command: ["npx", "some-server"] } },
    permission: { absent_tool: "deny" },
  });
  box.write("mcp.lock.json", { version: 1, servers: { gone: { source: "opencode.json", tools: {} } } });
  const result = await offline(box, "--strict");
  expect(result.code).toBe(1);
  expect(failures(result).map(({ server, name }) => [server, name])).toEqual([
    ["broken", "config"],
    ["loose", "lock"],
    ["loose", "unpinned package"],
    ["gone", "lock"],
    [undefined, "rule"],
  ]);
});

test("--offline refuses a budget that it cannot measure", async () => {
  expect((await sandbox().run(["check", "--offline", "--max-tokens", "10"])).code).toBe(2);
});

test("a secret is found once in each host's project file, and never printed", async () => {
  const box = sandbox();
  const key = mixed(32);
  const files = new Set();
  for (const host of otherHosts()) {
    const { root } = await host.dialect();
    for (const { path, scope, holdsServers } of host.files(findPlaces(box.project, box.env))) {
      if (scope !== "project" || holdsServers === false || !path.startsWith(box.project)) continue;
      const toml = `[${root}.s]\ncommand = "server"\nenv = { API_KEY = "${key}" }\n`;
      files.add(box.write(path, path.endsWith(".toml") ? toml : { [root]: withKey(key).mcpServers }));
    }
  }
  expect([...files]).toContain(box.path(".cursor/mcp.json"));
  const result = await offline(box);
  expect(
    failures(result)
      .map(({ file }) => file)
      .sort(),
  ).toEqual([...files].sort());
  expect(result.all).not.toContain(key);
});

test("a check that connects also finds a secret in another host's file", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { own: scripted() } });
  box.write(".cursor/mcp.json", withKey(mixed(32)));
  expect(failures(await box.json(["check"]))).toMatchObject([
    { server: "s", name: "secret", line: 6, hint: expect.stringContaining("{env:API_KEY}") },
  ]);
});

test("a secret outside the entries is found, even in a file that cannot be parsed", async () => {
  const box = sandbox();
  const [token, key] = [`ghp_${mixed(36)}`, mixed(32)];
  box.write("opencode.jsonc", `{\n// was ${token}\n}`);
  box.write(".claude/settings.json", { env: { API_KEY: key } });
  box.write(".cursor/mcp.json", `{\n\n"token": "${token}" oops`);
  const { json, all } = await offline(box);
  expect(json.checks.map(({ file, line, ok }) => [relative(box.project, file), line, ok])).toEqual([
    ["opencode.jsonc", 2, false],
    [join(".claude", "settings.json"), 3, false],
    [join(".cursor", "mcp.json"), 3, false],
    [join(".cursor", "mcp.json"), 3, true],
  ]);
  for (const secret of [token, key]) expect(all).not.toContain(secret);
});

test("the user's own files may hold a secret", async () => {
  const box = sandbox();
  box.write("~/.cursor/mcp.json", withKey(mixed(32)));
  box.write(".claude/settings.local.json", { env: { API_KEY: `ghp_${mixed(36)}` } });
  box.write("~/.codex/config.toml", `[mcp_servers.s]\ncommand = "server"\nenv = { API_KEY = "${mixed(32)}" }\n`);
  box.write(".codex/config.toml", '[mcp_servers.s]\ncommand = "other"\n');
  expect(failures(await offline(box, "--from", "all"))).toEqual([]);
});

test.skipIf(process.platform === "win32")("the hook in the docs judges what is staged", async () => {
  const box = sandbox();
  mkdirSync(box.path("~/bin"));
  symlinkSync(BIN, box.path("~/bin/mcp"));
  const env = { PATH: box.path("~/bin") + delimiter + box.env.PATH };
  const git = (...args) =>
    box.spawn("git", ["-c", "user.name=test", "-c", "user.email=test@example.test", ...args], { env }).done;
  await git("init");
  const [hook] = /^#!\/bin\/sh\n[^`]*/m.exec(readFileSync(join(ROOT, "docs/ci.md"), "utf8"));
  chmodSync(box.write(".git/hooks/pre-commit", hook), 0o755);
  const commit = async (staged, unstaged) => {
    await git("add", box.write(".cursor/mcp.json", withKey(staged)));
    box.write(".cursor/mcp.json", withKey(unstaged));
    return git("commit", "--message", "Add a server");
  };
  expect(await commit(mixed(32), "REPLACE_ME")).toMatchObject({
    code: 1,
    all: expect.stringContaining(".cursor/mcp.json:6"),
  });
  expect((await commit("REPLACE_ME", mixed(32))).code).toBe(0);
});

test("a secret in a .mcp.json above the project is not the project's", async () => {
  const box = sandbox();
  box.write("../.mcp.json", withKey(mixed(40)));
  box.write(".mcp.json", { mcpServers: { own: { command: "server" } } });
  expect(failures(await offline(box))).toEqual([]);
});
