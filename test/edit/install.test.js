import { statSync } from "node:fs";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { editFile } from "../../src/edit/file.js";
import { installationFor } from "../../src/edit/gateway-entry.js";
import { load, local, OWN_USER_FILE, placesOf } from "../config/support.js";
import { BIN, hasTerminal, sandbox } from "../support/sandbox.js";
import { scripted } from "../support/servers.js";

const GATEWAY = { command: process.execPath, args: [BIN, "serve"] };

test("the registered command serves the moved servers, with nothing on its PATH", async () => {
  const box = sandbox();
  const [command, ...args] = scripted().command;
  const odd = { command: "a", alwaysLoad: true };
  const theirs = {
    userID: "u",
    mcpServers: { s: { command, args }, odd },
    projects: { "/other": { mcpServers: { s: odd } } },
  };
  const before = box.read(box.write("~/.claude.json", theirs));
  const team = box.read(box.write(".mcp.json", { mcpServers: { team: { command: "a" } } }));

  const preview = await box.run(["install", "claude-code", "--move", "--dry-run"]);
  expect(preview.stdout).toMatch(/\+ s\n.*\+ mcpmoor\n.*- s\n/s);
  expect([box.read("~/.claude.json"), box.exists(OWN_USER_FILE)]).toEqual([before, false]);

  expect((await box.run(["install", "claude-code", "--move"])).stderr).toMatch(/odd stays in Claude Code.*alwaysLoad/);
  const after = JSON.parse(box.read("~/.claude.json"));
  expect(after).toEqual({ ...theirs, mcpServers: { odd, mcpmoor: { type: "stdio", ...GATEWAY } } });
  expect([JSON.parse(box.read(OWN_USER_FILE)).mcp, box.read(".mcp.json")]).toEqual([{ s: scripted() }, team]);

  const { mcpmoor } = after.mcpServers;
  const { child, output } = box.spawn(mcpmoor.command, mcpmoor.args, { env: { PATH: "" } });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "host", version: "1" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
  await expect.poll(() => output.stdout).toContain("serverInfo");
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "s_echo", arguments: { text: "through the gateway" } } });
  await expect.poll(() => output.stdout).toContain("through the gateway");
});

test("a server stays where it is if its copy would take fields from a lower one of its name", async () => {
  const box = sandbox();
  const url = "https://example.test/mcp";
  const own = { s: { type: "http", url }, same: { type: "http", url } };
  box.write("~/.claude.json", {
    mcpServers: { ...own, s: { ...own.s, headers: { "X-Account": "work" } } },
    projects: { [box.project]: { mcpServers: own } },
  });
  const { stderr } = await box.run(["install", "claude-code", "--move"]);
  expect(stderr).toMatch(/s stays in Claude Code.*would take "headers"/);
  expect(JSON.parse(box.read("~/.claude.json")).projects[box.project].mcpServers).toEqual({ s: own.s });
  expect((await load(box)).named.s.definition.headers).toBeUndefined();
});

test("Codex keeps its comments, is told which variables to pass, and moves nothing unasked", async () => {
  const box = sandbox();
  const server = '[mcp_servers.docs]\nurl = "https://example.test/mcp"\nbearer_token_env_var = "DOCS_TOKEN"\n\n';
  const text = `# Mine.\nmodel = "any"\n\n${server}[features]\napps = false # off\n`;
  const file = box.write("~/.codex/config.toml", text);
  expect((await box.run(["install", "codex"])).stdout).toContain("mcp install codex --move");
  expect(box.read(file).startsWith(text)).toBe(true);

  await box.run(["install", "codex", "--move"]);
  expect(box.read(file).startsWith(text.replace(server, ""))).toBe(true);
  expect(parse(box.read(file)).mcp_servers).toEqual({ mcpmoor: { ...GATEWAY, env_vars: ["DOCS_TOKEN"] } });
  expect((await load(box)).named.docs.definition.headers).toEqual({ Authorization: "Bearer {env:DOCS_TOKEN}" });
});

test("if one file cannot be edited, none is", async () => {
  const box = sandbox();
  const before = box.read(box.userConfig({ mcp: { a: local("a") } }));
  box.write(OWN_USER_FILE, "{");
  expect((await box.run(["install", "opencode", "--move"])).code).toBe(2);
  expect(box.read("~/.config/opencode/opencode.json")).toBe(before);
});

test.each([
  "opencode",
  "claude-code",
  "claude-desktop",
  "cursor",
  "vscode",
  "codex",
  "gemini",
  "windsurf",
  "zed",
  "cline",
])("the entry for %s reads back as this program's gateway", async (from) => {
  const box = sandbox();
  const host = await installationFor(from, "user", [], placesOf(box));
  await editFile(host.target, (file) => [host.register(file, [process.execPath, BIN, "serve"], ["TOKEN"])]);
  expect(await load(box, { from })).toMatchObject({ servers: [], problems: [], selfReferences: [{ name: "mcpmoor" }] });
});

test.skipIf(!hasTerminal)(
  "on a terminal it offers the move, shows the change, and takes no for an answer",
  async () => {
    const box = sandbox();
    const before = box.read(box.write("~/.cursor/mcp.json", { mcpServers: { a: { command: "a" } } }));
    const { child, output, done } = box.terminal(["install", "cursor"], { env: { NO_COLOR: "1" } });
    await expect.poll(() => output.stdout).toContain("Move a from Cursor");
    child.stdin.write("y");
    await expect.poll(() => output.stdout).toMatch(/\+ mcpmoor.*- a.*Make this change/s);
    child.stdin.write("n");
    expect((await done).stdout).toContain("Nothing was changed");
    expect([box.read("~/.cursor/mcp.json"), box.exists(OWN_USER_FILE)]).toEqual([before, false]);
  },
);

test("a server that Claude Code switches off anywhere stays, and a moved secret stays private", async () => {
  const box = sandbox();
  const mcpServers = {
    here: { command: "a" },
    there: { command: "a" },
    keyed: { command: "a", env: { TOKEN: "made-up" } },
  };
  const projects = { [box.project]: { disabledMcpServers: ["here"] }, "/other": { disabledMcpServers: ["there"] } };
  box.write("~/.claude.json", { mcpServers, projects });
  const own = box.write(OWN_USER_FILE, {});
  const { json } = await box.json(["install", "claude-code", "--move"]);
  expect(json).toMatchObject({ moved: ["keyed"], left: ["here", "there"] });
  expect(statSync(own).mode & 0o777).toBe(0o600);
});
