import { existsSync, mkdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claudeCode } from "../../src/config/dialects/claude-code.js";
import { readHostFiles } from "../../src/config/dialects/read.js";
import { mergeServers } from "../../src/config/merge.js";
import { emptyLayer } from "../../src/config/model.js";
import { Snapshot } from "../../src/host/snapshot.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { APP, actions, load, local, placesOf, remote, useFixture } from "./support.js";

const URL = "https://example.test/mcp";
const FILES = {
  "claude-code": [".mcp.json", "mcpServers"],
  cursor: [".cursor/mcp.json", "mcpServers"],
  vscode: [`${APP}/Code/User/mcp.json`, "servers"],
  gemini: ["~/.gemini/settings.json", "mcpServers"],
  zed: [".zed/settings.json", "context_servers"],
  cline: ["~/.cline/data/settings/cline_mcp_settings.json", "mcpServers"],
  copilot: ["~/.copilot/mcp-config.json", "mcpServers"],
  kiro: [".kiro/settings/mcp.json", "mcpServers"],
  roo: [".roo/mcp.json", "mcpServers"],
  "amazon-q": ["~/.aws/amazonq/mcp.json", "mcpServers"],
};

function loadEntry(from, x) {
  const box = sandbox();
  const [file, root] = FILES[from];
  box.write(file, { [root]: { x } });
  return load(box, { from });
}

describe("fields", () => {
  test.each([
    ["claude-code", { command: "a", timeout: 5000 }, { timeout: { execution: 5000 } }],
    [
      "claude-code",
      { command: "${CLAUDE_PROJECT_DIR}/a", args: ["${A:-${B}}"] },
      { command: ["{project:path}/a", "{env:A:-{env:B}}"] },
    ],
    ["claude-code", { command: "sh", args: ["-c", "x=1; a ${x}"] }, { command: ["sh", "-c", "x=1; a {env:x:-${x}}"] }],
    [
      "claude-code",
      { type: "http", url: URL, headersHelper: "h ${A}", oauth: { clientId: "c", callbackPort: 81, scopes: "a b" } },
      { headersHelper: "h ${A}", oauth: { clientId: "c", scope: "a b", redirectUri: "http://localhost:81/callback" } },
    ],
    ["cursor", { command: "npx -y pkg", args: [] }, { command: ["npx", "-y", "pkg"] }],
    [
      "cursor",
      { url: URL, env: {}, auth: { CLIENT_SECRET: "${env:S}", scopes: ["a", "b"] } },
      { oauth: { clientSecret: "{env:S}", scope: "a b" } },
    ],
    ["gemini", { httpUrl: URL, url: "https://older.test", oauth: { enabled: false } }, { url: URL, oauth: false }],
    [
      "gemini",
      { command: "a", args: ["$1", "5$"], includeTools: ["t"] },
      { command: ["a", "$1", "5$"], includeTools: ["t"] },
    ],
    ["cline", { command: "a", timeout: "45", env: { A: null, B: 1 } }, { timeout: 45_000, environment: { B: "1" } }],
    ["zed", { command: "a", args: ["b"], timeout: 1.5 }, { command: ["a", "b"], timeout: 1500 }],
    ["cline", { url: URL, timeout: 60 }, { transport: "sse", timeout: 60_000 }],
    ["roo", { command: "a", timeout: 60 }, { timeout: 60_000 }],
    ["kiro", { url: URL, oauthScopes: ["a", "b"], timeout: 5000 }, { oauth: { scope: "a b" }, timeout: 5000 }],
    [
      "amazon-q",
      { command: "~/$BIN/a", args: ["$B"], timeout: 120_000 },
      { command: ["{env:HOME}/{env:BIN}/a", "$B"], timeout: 120_000 },
    ],
    [
      "amazon-q",
      { url: URL, command: "", oauth: { redirectUri: "127.0.0.1:81" } },
      { oauth: { redirectUri: "http://127.0.0.1:81" } },
    ],
    [
      "copilot",
      { command: "a", tools: [], env: { A: "TOKEN", B: "info" } },
      { includeTools: [], environment: { A: "{env:TOKEN:-TOKEN}", B: "info" } },
    ],
    [
      "copilot",
      { url: URL, oauthClientId: "c", auth: { redirectPort: 81 } },
      { oauth: { clientId: "c", callbackPort: 81 } },
    ],
  ])("%s %j", async (from, written, definition) => {
    const { named, problems } = await loadEntry(from, written);
    expect(problems).toEqual([]);
    expect(named.x.definition).toMatchObject(definition);
  });

  test.each([
    ["claude-code", { command: "a", timeout: 30 }, "note", "milliseconds"],
    ["claude-code", { command: "a", alwaysLoad: true }, "note", '"alwaysLoad"'],
    ["claude-code", { command: "a", url: URL }, "entry", "Keep one"],
    ["claude-code", "npx pkg", "entry", "must be an object"],
    ["cursor", { command: "a", env: { A: "${A}" } }, "note", "${A} is not a variable"],
    ["vscode", { command: "a", args: ["${input:api-key}"] }, "note", "set the variable API_KEY"],
    ["vscode", { command: "a", args: ["${command:pick}"] }, "entry", "only VS Code can fill in"],
    ["vscode", { command: "a", sandboxEnabled: true }, "entry", "sandbox"],
    ["gemini", { httpUrl: URL, authProviderType: "google_credentials" }, "note", '"authProviderType"'],
    ["gemini", { httpUrl: "example.test" }, "entry", "no scheme"],
    ["zed", { settings: { key: "a" } }, "note", "Zed extension"],
    ["cline", { command: "a", autoApprove: ["t"] }, "note", '"autoApprove"'],
  ])("%s names what it cannot honour in %j", async (from, written, severity, words) => {
    expect((await loadEntry(from, written)).problems).toMatchObject([
      { severity, message: expect.stringContaining(words) },
    ]);
  });

  test("a wrapper that is missing, another host's or misspelt never reads as no servers", async () => {
    const box = sandbox();
    for (const content of [{ x: { command: "a" } }, { servers: { x: { command: "a" } } }]) {
      box.write(".mcp.json", content);
      expect((await load(box)).named.x.definition).toEqual(local("a"));
    }
    box.write(".mcp.json", { mcp_servers: { x: { command: "a" } } });
    expect((await load(box)).problems).toMatchObject([{ line: 2, message: expect.stringContaining('"mcpServers"?') }]);
  });
});

describe("Claude Code", () => {
  test.each([0, 3000])("local beats project beats user, whole, beside %i other projects", async (others) => {
    const box = sandbox();
    const entry = (word, rest) => ({ command: word, ...rest });
    const history = Array.from({ length: others }, (_, at) => [
      `/p${at}`,
      { mcpServers: { a: entry("other") }, history: ['"}]'] },
    ]);
    const file = box.write("~/claude/.claude.json", {
      projects: {
        ...Object.fromEntries(history),
        [box.project]: { mcpServers: { c: entry("local") }, disabledMcpServers: ["d"] },
      },
      mcpServers: { a: entry("user"), b: entry("same", { env: { SECRET: "s" } }), c: entry("user"), d: entry("user") },
    });
    box.write(".mcp.json", { mcpServers: { b: entry("same"), c: entry("project", { env: { A: "1" } }) } });
    const { servers, named } = await load(box, { env: { CLAUDE_CONFIG_DIR: box.path("~/claude") } });
    expect(servers.map(({ name, origin, definition }) => [name, origin.scope, definition])).toEqual([
      ["a", "user", local("user")],
      ["b", "project", local("same")],
      ["c", "local", local("local")],
      ["d", "user", { ...local("user"), enabled: false }],
    ]);
    expect(
      box
        .read(file)
        .split("\n")
        .slice(named.c.origin.line - 1, named.c.origin.line + 1)
        .join(""),
    ).toMatch(/"c": \{ +"command": "local"/);
  });

  test("a long-lived process reuses what it skimmed, until the file changes", async () => {
    const box = sandbox();
    const excerpts = new Map();
    const save = (command, seconds) => {
      const file = box.write("~/.claude.json", { history: "x".repeat(20_000), mcpServers: { a: { command } } });
      utimesSync(file, seconds, seconds);
    };
    const command = async () => (await load(box, { excerpts })).named.a.definition.command;
    save("one", 1000);
    expect(await command()).toEqual(["one"]);
    const [first] = excerpts.values();
    expect(await command()).toEqual(["one"]);
    expect([...excerpts.values()][0].document).toBe(first.document);
    save("two", 1001);
    expect(await command()).toEqual(["two"]);
  });

  test("its rules tighten, under --trust too, and reach only the server that they name", async () => {
    const box = sandbox();
    box.write("~/.claude/settings.json", {
      permissions: { deny: ["mcp__git", "mcp__fs__write*"], allow: ["mcp__db"] },
    });
    box.write(".claude/settings.local.json", { permissions: { ask: ["mcp__my.web__*", "mcp__fs__read(*)", "Bash"] } });
    box.projectConfig({ permission: { "*": "allow", "db_*": "deny" } });
    const tools = ["git log", "git_hub log", "fs write_file", "fs read", "fs list", "my.web get", "db query"];
    expect(await actions(box, tools)).toEqual(["deny", "allow", "deny", "ask", "allow", "ask", "deny"]);
  });

  test("a project's server that the user turned down stays off, and does not hide the user's own", async () => {
    const box = sandbox();
    const servers = (word, ...names) => Object.fromEntries(names.map((name) => [name, { command: word }]));
    box.write(".mcp.json", { mcpServers: servers("project", "a", "b", "c", "d") });
    box.write("~/.claude.json", { mcpServers: servers("user", "b") });
    box.write(".claude/settings.local.json", { disabledMcpjsonServers: ["a", "b"] });
    box.write("~/.claude/settings.json", { deniedMcpServers: [{ serverName: "c" }] });
    expect((await load(box)).servers.map(({ name, enabled, origin }) => [name, enabled, origin.scope])).toEqual([
      ["b", true, "user"],
      ["a", false, "project"],
      ["c", false, "project"],
      ["d", true, "project"],
    ]);
  });

  test.each([
    [".mcp.json", "{", "skipped"],
    ["~/.claude.json", `{"history": "${"x".repeat(20_000)}", "mcpServers": {`, "skipped"],
    [".claude/settings.json", "{", "fatal"],
    ["~/.claude/settings.json", '{"permissions": {"deny": "mcp__a"}}', "fatal"],
  ])("a broken %s is judged by whether it could hold a rule", async (name, text, severity) => {
    const box = sandbox();
    const file = box.write(name, text);
    expect((await load(box)).problems).toMatchObject([{ file, line: 1, severity }]);
  });
});

describe("the others", () => {
  test("they load only when asked for, and a slip in the name is caught", async () => {
    const box = sandbox();
    box.write("~/.cursor/mcp.json", { mcpServers: { a: { command: "a" } } });
    box.write(".vscode/mcp.json", { servers: { b: { command: "b" } } });
    const names = async (from) => Object.keys((await load(box, { from })).named);
    expect([await names(), await names("cursor"), await names("cursor, VSCode"), await names("all")]).toEqual([
      [],
      ["a"],
      ["a", "b"],
      ["a", "b"],
    ]);
    await expect(names("curser")).rejects.toMatchObject({ code: "usage", hint: 'Did you mean "cursor"?' });
  });

  test("a user's server that names the workspace waits for the folder's approval", async () => {
    const box = sandbox();
    box.write("~/.cursor/mcp.json", { mcpServers: { x: { command: "node", args: ["${workspaceFolder}/x.js"] } } });
    const snapshot = await Snapshot.take(placesOf(box), { from: "cursor" });
    expect(snapshot.isPending(snapshot.entry("x"))).toBe(true);
  });

  test("a project's server starts in its workspace, also from a subfolder", async () => {
    const box = sandbox();
    useFixture(box, "codex");
    mkdirSync(box.path("sub"));
    const snapshot = await Snapshot.take(placesOf(box, { cwd: "sub" }), { from: "codex", trust: true });
    expect(snapshot.launch(snapshot.entry("local"))).toMatchObject({
      cwd: box.project,
      timeouts: { startup: 45_000, execution: 90_500 },
    });
  });

  test("Codex: a project's switch, approval modes, lines and syntax errors", async () => {
    const box = sandbox();
    const user =
      '[mcp_servers.a]\ncommand = "a"\ntools.wipe.approval_mode = "prompt"\n\n[mcp_servers."b c"]\nurl = "b.test"\n';
    box.write("~/.codex/config.toml", user);
    box.write(".codex/config.toml", "[mcp_servers.a]\nenabled = false\n");
    const { named, problems } = await load(box, { from: "codex" });
    expect(named.a.definition).toEqual({ ...local("a"), enabled: false });
    expect(problems).toMatchObject([{ line: 6, message: expect.stringContaining("no scheme") }]);
    expect(await actions(box, ["a wipe", "a read"], { from: "codex" })).toEqual(["ask", "allow"]);
    box.write("~/.codex/config.toml", "a = 1\ntoken = made-up-secret\n");
    const [syntax] = (await load(box, { from: "codex" })).problems;
    expect(syntax).toMatchObject({ line: 2, severity: "fatal", message: expect.not.stringContaining("made-up") });
  });

  test("Codex: old line ends and a quoted number are read, and what pasting leaves is named", async () => {
    const box = sandbox();
    const read = (text) => load(box, { configFile: box.write("config.toml", text) });
    const { named } = await read('[mcp_servers.a]\rcommand = "a"\rtool_timeout_sec = "1.5"\r');
    expect(named.a.definition.timeout).toEqual({ execution: 1500 });
    expect((await read("```toml\n```")).problems[0].message).toContain("Markdown");
    expect((await read("a =\u00a01")).problems[0].message).toContain("no-break");
  });

  test("Gemini CLI: its three ways to switch a server off", async () => {
    const box = sandbox();
    const mcpServers = Object.fromEntries(
      ["on", "Toggled", "excluded", "unlisted"].map((name) => [name, { command: "a" }]),
    );
    box.write("~/.gemini/settings.json", { mcpServers, mcp: { allowed: ["on", "Toggled", "excluded"] } });
    box.write("~/.gemini/mcp-server-enablement.json", { toggled: { enabled: false } });
    box.write(".gemini/settings.json", { mcp: { excluded: ["excluded"] } });
    expect((await load(box, { from: "gemini" })).servers.map(({ enabled }) => enabled)).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  test("Claude Code: a server that the administrator denies cannot be switched on from above", () => {
    const box = sandbox();
    const managed = box.write("managed.json", { deniedMcpServers: [{ serverName: "s" }] });
    const files = [
      { path: box.write("~/.claude.json", { mcpServers: { s: { command: "a" } } }), scope: "user" },
      { path: managed, scope: "managed", holdsRules: true, holdsServers: false },
    ];
    const above = {
      ...emptyLayer("own", "local"),
      entries: [{ name: "s", fields: { enabled: true }, lineOf: () => 1 }],
    };
    const { servers } = mergeServers([...readHostFiles("claude-code", claudeCode, files, placesOf(box)), above]);
    expect(servers[0].definition.message).toContain(`forbidden by ${managed}`);
  });

  test("Gemini CLI: its list for all tools hides a server's too, by each spelling", async () => {
    const box = sandbox();
    const mcpServers = { db: { command: "a", excludeTools: ["own"] }, web: { command: "a" } };
    const exclude = ["mcp_db_drop", "db__purge", "wipe", "mcp_web_*", "run_shell_command(rm)"];
    box.write("~/.gemini/settings.json", { mcpServers, tools: { exclude } });
    const { named } = await load(box, { from: "gemini" });
    expect(named.db.definition.excludeTools).toEqual(["own", "drop", "purge", "wipe"]);
    expect(named.web.definition.excludeTools).toEqual(["wipe", "*"]);
  });

  test("Zed: a project's switch holds for the user's server, also with settings beside it", async () => {
    const box = sandbox();
    const context_servers = { off: { command: "a" }, on: { command: "a" } };
    box.write("~/.config/zed/settings.json", { context_servers });
    box.write(".zed/settings.json", { context_servers: { off: { enabled: false, settings: {} } } });
    const { named } = await load(box, { from: "zed" });
    expect([named.off.enabled, named.on.enabled]).toEqual([false, true]);
  });

  test.each([
    "claude-code",
    "cursor",
    "vscode",
    "codex",
    "gemini",
    "windsurf",
    "zed",
    "cline",
    "copilot",
    "kiro",
    "roo",
  ])("a file of %s is recognised by its path, or by its content", async (name) => {
    const box = sandbox();
    const file = useFixture(box, name).find((path) => !/greeting|\.claude\b/.test(path));
    const commands = async (options) =>
      (await load(box, options)).servers.map(({ name, definition }) => [
        name,
        definition.command,
        definition.url,
        definition.timeout,
      ]);
    const expected = await commands({ from: name });
    expect(await commands({ configFile: file })).toEqual(expected);
    expect(
      await commands({ configFile: box.write(name === "codex" ? "copy.toml" : "copy.json", box.read(file)) }),
    ).toEqual(expected);
  });
});

describe("a file whose path does not tell its host", () => {
  const read = (x) => {
    const box = sandbox();
    return load(box, { configFile: box.write("servers.json", { mcpServers: { x } }) });
  };

  test.each([
    [{ url: URL, autoApprove: [] }, remote(URL)],
    [
      { command: "a", timeout: 60, alwaysAllow: [] },
      { ...local("a"), timeout: 60_000 },
    ],
    [
      { command: "a", timeout: 120_000, autoApprove: [] },
      { ...local("a"), timeout: 120_000 },
    ],
    [
      { command: "a", timeout: 120_000, env: { A: "${env:A}" } },
      { ...local("a"), timeout: 120_000, environment: { A: "{env:A}" } },
    ],
    [
      { command: "a", tools: ["read"] },
      { ...local("a"), includeTools: ["read"] },
    ],
  ])("%j is read by its content", async (written, definition) => {
    expect((await read(written)).named.x.definition).toEqual(definition);
  });

  test.each([
    { command: "a", timeout: 60 },
    { command: "a", timeout: 1800, autoApprove: [] },
    { command: "a", tools: ["read"], disabledTools: ["drop"] },
  ])("%j needs --from", async (written) => {
    await expect(read(written)).rejects.toMatchObject({ code: "usage", hint: expect.stringContaining("--from") });
  });
});

describe("Copilot CLI", () => {
  const file = (...names) => ({ mcpServers: Object.fromEntries(names.map((name) => [name, { command: "a" }])) });

  test("the user's and the project's settings each switch servers off", async () => {
    const box = sandbox();
    box.write("~/.copilot/mcp-config.json", file("a", "b", "c"));
    box.write("~/.copilot/settings.json", { disabledMcpServers: ["a"] });
    box.write(".github/copilot/settings.json", { disabledMcpServers: ["b"] });
    expect((await load(box, { from: "copilot" })).servers.map(({ enabled }) => enabled)).toEqual([false, false, true]);
  });

  test(".github/mcp.json counts only without a .mcp.json beside it", async () => {
    const box = sandbox();
    const names = async () => Object.keys((await load(box, { from: "copilot" })).named);
    box.write(".github/mcp.json", file("inner"));
    expect(await names()).toEqual(["inner"]);
    box.write(".mcp.json", file("outer"));
    expect(await names()).toEqual(["outer"]);
  });
});

test("an Amazon Q agent has only the tools that it lists", async () => {
  const box = sandbox();
  const mcpServers = { all: { command: "a" }, some: { command: "a" }, none: { command: "a" } };
  box.write("~/.aws/amazonq/default.json", { mcpServers, tools: ["fs_read", "@all", "@some/read"] });
  const { servers } = await load(box, { from: "amazon-q" });
  expect(servers.map(({ definition }) => definition.includeTools)).toEqual([undefined, ["read"], []]);
});

const PUBLIC = join(ROOT, "../shared/configs");

test.skipIf(!existsSync(PUBLIC))("public config files give the servers that their index lists", async () => {
  const box = sandbox();
  for (const { file, servers, disabled } of JSON.parse(readFileSync(join(PUBLIC, "index.json"), "utf8"))) {
    const config = await load(box, { configFile: join(PUBLIC, file) });
    const names = (entries) => entries.map(({ name }) => name).sort();
    expect(names(config.servers), file).toEqual(servers.sort());
    expect(names(config.servers.filter(({ enabled }) => !enabled)), file).toEqual(disabled.sort());
    expect(
      config.problems.filter(({ severity }) => severity !== "note"),
      file,
    ).toEqual([]);
  }
});
