import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hostNamed } from "../../src/config/hosts.js";
import { Snapshot } from "../../src/host/snapshot.js";
import { edit } from "../move/support.js";
import { hasMountNamespace, managedSandbox } from "../permission/managed.js";
import { sandbox } from "../support/sandbox.js";
import { actions, load, local, OWN_USER_FILE, placesOf } from "./support.js";

const SETTINGS = "~/.claude/settings.json";
const servers = (...names) => ({ mcpServers: Object.fromEntries(names.map((name) => [name, { command: name }])) });
const running = ({ servers }) => servers.filter(({ enabled }) => enabled).map(({ name }) => name);
const byName = (...names) => ({ allowedMcpServers: names.map((serverName) => ({ serverName })) });

async function pending(box) {
  const snapshot = await Snapshot.take(placesOf(box), {});
  return snapshot.servers.filter((entry) => snapshot.isPending(entry)).map(({ name }) => name);
}

test.each([
  ["mcp__*drop*", "allow deny deny"],
  ["*drop", "allow deny allow"],
  ["mcp__d*", "deny deny deny"],
  ["mcp__db_*", "deny deny allow"],
  ["mcp__*__read", "deny allow allow"],
  ["*", "deny deny deny"],
  ["mcp__db_d*", "allow allow allow"],
  ["Bash(*)", "allow allow allow"],
])("the deny %s is a glob on the whole name", async (rule, expected) => {
  const box = sandbox();
  box.write(SETTINGS, { permissions: { deny: [rule] } });
  expect((await actions(box, ["db read", "db drop", "dropbox list"])).join(" ")).toBe(expected);
});

describe("lists of servers", () => {
  test("once a command is listed, a name admits no local server", async () => {
    const box = sandbox();
    box.write("~/.claude.json", { mcpServers: { ...servers("a", "b").mcpServers, c: { url: "https://c.test" } } });
    box.write(SETTINGS, { allowedMcpServers: [...byName("a", "c").allowedMcpServers, { serverCommand: ["b"] }] });
    expect(running(await load(box))).toEqual(["b", "c"]);
  });

  test("commands are compared with their variables filled in", async () => {
    const box = sandbox();
    box.write("~/.claude.json", { mcpServers: { a: { command: "${A}" }, b: { command: "b" }, c: { command: "c" } } });
    box.write(SETTINGS, { deniedMcpServers: [{ serverCommand: ["bad"] }, { serverCommand: ["${B}"] }] });
    expect(running(await load(box, { env: { A: "bad", B: "b" } }))).toEqual(["c"]);
  });

  test("they are joined, and what only a project's admits needs approval", async () => {
    const box = sandbox();
    box.write("~/.claude.json", servers("a", "b", "c"));
    box.write(SETTINGS, byName("a"));
    box.write(".claude/settings.json", byName("b"));
    expect([running(await load(box)), await pending(box)]).toEqual([["a", "b"], ["b"]]);
  });
});

describe.skipIf(!hasMountNamespace)("the administrator's files", () => {
  test("those in managed-settings.d count, and can shut out the user's list", async () => {
    const box = managedSandbox();
    box.write("~/.claude.json", servers("a", "b"));
    box.write(SETTINGS, byName("b"));
    box.managed({ ...byName("a"), allowManagedMcpServersOnly: true }, "claude-code/managed-settings.d/1.json");
    box.managed({ permissions: { deny: ["mcp__a__drop"] } }, "claude-code/managed-settings.d/2.json");
    const { json } = await box.json(["config"]);
    expect(running(json)).toEqual(["a"]);
    expect(json.rules).toMatchObject([{ pattern: "a_drop", scope: "managed" }]);
  });

  test("the servers of managed-mcp.json are the only ones", async () => {
    const box = managedSandbox();
    box.write("~/.claude.json", servers("own"));
    box.managed(servers("theirs"), "claude-code/managed-mcp.json");
    expect(running((await box.json(["config"])).json)).toEqual(["theirs"]);
  });
});

describe("files outside the project", () => {
  function worktree(isKnownToMain) {
    const box = sandbox();
    const own = box.path(".git/worktrees/tree");
    const link = box.write("../tree/.git", `gitdir: ${own}\n`);
    box.write(join(own, "gitdir"), `${isKnownToMain ? link : box.write("../other/.git", "")}\n`);
    box.write(join(own, "commondir"), "../..\n");
    box.write(".claude/settings.local.json", { permissions: { deny: ["mcp__db__drop"] } });
    box.write("~/.claude.json", { projects: { [box.project]: servers("db") } });
    return box;
  }

  test("a worktree has the main checkout's local servers and rules", async () => {
    const box = worktree(true);
    const { layers } = await load(box, { cwd: "../tree" });
    expect(layers.flatMap(({ entries }) => entries)).toMatchObject([
      { path: ["projects", box.project, "mcpServers", "db"] },
    ]);
    expect(await actions(box, ["db drop"], { cwd: "../tree" })).toEqual(["deny"]);
  });

  test("those rules can be approved in the worktree", async () => {
    const places = placesOf(worktree(true), { cwd: "../tree" });
    const first = await Snapshot.take(places, {});
    await first.approvals.approve(first.unapproved());
    expect([first.hasUnapprovedRules, (await Snapshot.take(places, {})).hasUnapprovedRules]).toEqual([true, false]);
  });

  test("a folder that only claims to be a worktree gets nothing", async () => {
    expect((await load(worktree(false), { cwd: "../tree" })).servers).toEqual([]);
  });

  test("a .mcp.json above the repository is read, and needs approval", async () => {
    const box = sandbox();
    mkdirSync(box.path(".git"), { recursive: true });
    box.write("../.mcp.json", servers("above"));
    expect(await pending(box)).toEqual(["above"]);
  });
});

describe("plugins", () => {
  /** Installs the plugin `p`, whose files are given by their names. */
  function installed(files, settings = { enabledPlugins: { "p@market": true } }, record = {}) {
    const box = sandbox();
    const root = box.path("~/.claude/plugins/cache/market/p/1");
    const plugins = { "p@market": [{ scope: "user", installPath: root, ...record }] };
    box.write("~/.claude/plugins/installed_plugins.json", { version: 2, plugins });
    box.write(SETTINGS, settings);
    for (const [name, content] of Object.entries(files)) box.write(join(root, name), content);
    return Object.assign(box, { pluginRoot: root });
  }
  const MANIFEST = ".claude-plugin/plugin.json";

  test.each([
    ["its .mcp.json", { ".mcp.json": servers("a") }],
    ["a .mcp.json without a wrapper", { ".mcp.json": servers("a").mcpServers }],
    ["its manifest", { [MANIFEST]: { name: "p", ...servers("a") } }],
    ["a file that its manifest names", { [MANIFEST]: { name: "p", mcpServers: ["./s.json"] }, "s.json": servers("a") }],
    ["its marketplace's entry", {}, { entryDeclarations: servers("a") }],
  ])("a server in %s is read", async (_, files, record) => {
    const { servers, problems } = await load(installed(files, undefined, record));
    expect([servers, problems]).toMatchObject([[{ name: "plugin:p:a", definition: local("a") }], []]);
  });

  test("its folder and options are filled in", async () => {
    const args = ["${user_config.chosen}", "${user_config.usual}"];
    const userConfig = { chosen: { default: "unused" }, usual: { default: 5 } };
    const box = installed(
      { [MANIFEST]: { name: "p", userConfig, mcpServers: { a: { command: "${CLAUDE_PLUGIN_ROOT}/a", args } } } },
      { enabledPlugins: { "p@market": true }, pluginConfigs: { "p@market": { options: { chosen: "{env:A}" } } } },
    );
    expect((await load(box)).servers[0].definition).toEqual(local(`${box.pluginRoot}/a`, "{env::A}", "5"));
  });

  test.each([
    ["not enabled", {}, {}],
    ["disabled", { enabledPlugins: { "p@market": false } }, {}],
    ["installed for another project", undefined, { scope: "project", projectPath: "/elsewhere" }],
  ])("one that is %s gives no servers", async (_, settings, record) => {
    expect((await load(installed({ ".mcp.json": servers("a") }, settings, record))).servers).toEqual([]);
  });

  test("one that only the project enables needs approval", async () => {
    const box = installed({ ".mcp.json": servers("a") }, {});
    box.write(".claude/settings.json", { enabledPlugins: { "p@market": true } });
    expect(await pending(box)).toEqual(["plugin:p:a"]);
    const snapshot = await Snapshot.take(placesOf(box), {});
    await snapshot.approvals.approve(snapshot.unapproved());
    expect(await pending(box)).toEqual([]);
  });

  test("its server gives way to the user's entry for the same program", async () => {
    const box = installed({ ".mcp.json": servers("a", "b") });
    box.write("~/.claude.json", servers("a"));
    expect(running(await load(box))).toEqual(["plugin:p:b", "a"]);
  });

  test("Claude Code's rules reach its tools", async () => {
    const settings = { enabledPlugins: { "p@market": true }, permissions: { deny: ["mcp__plugin_p_a__drop"] } };
    const box = installed({ ".mcp.json": servers("a") }, settings);
    expect(await actions(box, ["plugin:p:a read", "plugin:p:a drop"])).toEqual(["allow", "deny"]);
  });

  test("its servers are neither imported nor removed", async () => {
    const box = installed({ ".mcp.json": servers("a") });
    box.write("~/.claude.json", servers("own"));
    const [imported, removed] = [
      await edit(box, ["import", "claude-code"]),
      await edit(box, ["remove", "plugin:p:a", "--force"]),
    ];
    expect([imported.code, removed.code]).toEqual([0, 2]);
    expect(Object.keys(JSON.parse(box.read(OWN_USER_FILE)).mcp)).toEqual(["own"]);
  });

  test("its files are not the user's to edit", async () => {
    const box = installed({ ".mcp.json": servers("a") });
    const files = hostNamed("claude-code").files(placesOf(box));
    expect(files.find(({ path }) => path === join(box.pluginRoot, ".mcp.json")).isReadOnly).toBe(true);
  });
});
