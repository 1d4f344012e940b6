import { readdirSync, readFileSync, rmSync } from "node:fs";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { otherHosts } from "../../src/config/hosts.js";
import { Readings } from "../../src/config/readings.js";
import { HostFiles } from "../../src/move/host-files.js";
import { load, local, OWN_USER_FILE, placesOf, remote, useFixture } from "../config/support.js";
import { BIN, ROOT, sandbox } from "../support/sandbox.js";
import { CLAUDE, CODEX, CURSOR, contentOf, edit, GEMINI, move } from "./support.js";

const HOSTS = ["opencode", ...otherHosts().map(({ id }) => id)];
const uninstall = (box, host, ...more) => edit(box, ["uninstall", host, ...more]);
const changeOurs = (box, change) => {
  const content = contentOf(box, OWN_USER_FILE);
  change(content);
  box.write(OWN_USER_FILE, content);
};
/** Every file but our own records, by its bytes. */
const filesOf = ({ root }) =>
  Object.fromEntries(
    readdirSync(root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.parentPath.includes(".local/share"))
      .map(({ parentPath, name }) => [`${parentPath}/${name}`, readFileSync(`${parentPath}/${name}`, "latin1")]),
  );

test.each(readdirSync(`${ROOT}/fixtures/configs`).filter((name) => HOSTS.includes(name)))(
  "straight after a move, the files of %s are byte for byte what they were",
  async (host) => {
    const box = sandbox();
    const [file] = useFixture(box, host, (text) => text.replaceAll("\n", "\r\n"));
    const scope = file.startsWith(box.project) ? ["--scope", "project"] : [];
    const before = filesOf(box);
    const { moved } = await move(box, host, scope);
    expect(moved).not.toEqual([]);
    expect((await uninstall(box, host, "--yes", ...scope)).restored.sort()).toEqual(moved.sort());
    expect(filesOf(box)).toEqual(before);
  },
);

test.each(HOSTS)("%s reads the gateway's entry as that, and is left with no file that it lacked", async (host) => {
  const box = sandbox();
  await edit(box, ["install", host]);
  expect(await load(box, { from: host })).toMatchObject({
    servers: [],
    problems: [],
    selfReferences: [{ name: "mcpmoor" }],
  });
  await uninstall(box, host);
  expect(readdirSync(box.home)).toEqual([".local"]);
});

test.each(HOSTS)("a server that was edited after its move reads the same from the file of %s", async (host) => {
  const box = sandbox();
  const files = new HostFiles(host, "user", placesOf(box));
  const [root] = await files.placeOf("a", new Readings());
  const first = host === "opencode" ? local("old") : { command: "old" };
  const content = { [root]: { a: first, b: first } };
  box.write(files.target.file, host === "codex" ? stringify(content) : content);
  await move(box, host);
  const hasVariables = !["claude-desktop", "zed"].includes(host);
  const a = { ...local("new", "--flag"), environment: { MODE: "x y", ...(hasVariables && { KEY: "{env:KEY}" }) } };
  const b = host === "claude-desktop" ? a : remote("https://b.test/mcp", { headers: { "X-Team": "blue" } });
  changeOurs(box, ({ mcp }) => {
    mcp.a = { ...a, movedFrom: mcp.a.movedFrom };
    mcp.b = { ...b, movedFrom: mcp.b.movedFrom };
  });
  expect(await uninstall(box, host)).toMatchObject({ restored: ["a", "b"], lost: [] });
  const { named } = await load(box, { from: host });
  expect([named.a.origin.file, named.b.origin.file]).toEqual([files.target.file, files.target.file]);
  expect(named.a.definition).toMatchObject(
    host === "codex" ? { ...a, environment: { MODE: "x y" }, inheritEnv: ["KEY"] } : a,
  );
  expect(named.b.definition).toMatchObject(b);
});

test.each([
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["Windows-1252", (text) => Buffer.from(text, "latin1")],
])("a file in %s gets every byte back", async (_, encode) => {
  const box = sandbox();
  box.write(CURSOR, encode('{\r\n  // Caf\u00e9\r\n  "mcpServers": {"db": {"args": [ "b" ], "command":"a"}}\r\n}\r\n'));
  const before = filesOf(box);
  expect((await move(box, "cursor")).moved).toEqual(["db"]);
  await uninstall(box, "cursor");
  expect(filesOf(box)).toEqual(before);
});

test("the host's later edits and its comments survive, also in the moved entry", async () => {
  const box = sandbox();
  const entry = '[mcp_servers.db]\ncommand = "a" # Which.\nargs = [\n  "b", # Why.\n]\n';
  const text = `model = "one"\n\n# A.\n# B.\n# C.\n${entry}`;
  box.write(CODEX, text);
  await move(box, "codex");
  box.write(CODEX, box.read(CODEX).replace('"one"', '"two"'));
  await uninstall(box, "codex");
  expect(box.read(CODEX)).toBe(text.replace('"one"', '"two"'));

  await move(box, "codex");
  box.write(CODEX, box.read(CODEX).replace("[mcp_servers.db]\n", '$&tool_timeout_sec = 9\nenv = { ADDED = "1" }\n'));
  changeOurs(box, ({ mcp }) => Object.assign(mcp.db, { excludeTools: ["drop"] }));
  expect((await uninstall(box, "codex")).lost).toEqual([]);
  expect(contentOf(box, CODEX).mcp_servers).toEqual({
    db: { command: "a", args: ["b"], tool_timeout_sec: 9, env: { ADDED: "1" }, disabled_tools: ["drop"] },
  });
});

test.each([
  [
    "a deny",
    (content) => Object.assign(content, { permission: { "*_drop": "deny", bash: "deny" } }),
    /the deny of "\*_drop"/,
  ],
  [
    "a command's output",
    ({ mcp }) => Object.assign(mcp.db, { environment: { KEY: "{cmd:cat ~/key}" } }),
    /"environment.KEY"/,
  ],
  ["a hidden tool", ({ mcp }) => Object.assign(mcp.db, { excludeTools: ["drop"] }), /"excludeTools"/],
  [
    "a secret from a file",
    ({ mcp }) => Object.assign(mcp.db, { environment: { KEY: "{file:~/key}" } }),
    /"environment.KEY"/,
  ],
])("%s that the host cannot hold is named first, needs a yes, and stays in our file", async (_, change, named) => {
  const box = sandbox();
  box.write(CURSOR, { mcpServers: { db: { command: "a" } } });
  await move(box, "cursor");
  changeOurs(box, change);
  const before = filesOf(box);
  const refused = await uninstall(box, "cursor");
  expect([refused.code, filesOf(box)]).toEqual([2, before]);
  expect(refused.stderr).toMatch(named);
  expect((await uninstall(box, "cursor", "--yes")).lost).toHaveLength(1);
  expect(contentOf(box, CURSOR)).toEqual({ mcpServers: { db: { command: "a" } } });
  expect(box.read(OWN_USER_FILE)).toMatch(/drop|~\/key/);
});

test("a server that the host has no way to start goes on working through its pointer", async () => {
  const box = sandbox();
  const file = box.write("~/.config/Claude/claude_desktop_config.json", { mcpServers: { db: { command: "a" } } });
  await move(box, "claude-desktop");
  changeOurs(box, ({ mcp }) => Object.assign(mcp, { db: remote("https://a.test/", { movedFrom: mcp.db.movedFrom }) }));
  expect((await uninstall(box, "claude-desktop")).left).toMatchObject([{ name: "db" }]);
  expect(contentOf(box, file).mcpServers.db.args).toContain("serve");
  expect(contentOf(box, OWN_USER_FILE).mcp.db.movedFrom).toEqual({ "claude-desktop": "db" });
});

test("a copy stays while another host points at it, or if it was the user's before", async () => {
  const box = sandbox();
  const mcpServers = { shared: { command: "a" }, imported: { command: "b" } };
  box.write(CURSOR, { mcpServers });
  box.write(GEMINI, { mcpServers });
  await edit(box, ["import", "cursor", "imported"]);
  await move(box, "cursor,gemini");
  await uninstall(box, "cursor");
  expect(contentOf(box, OWN_USER_FILE).mcp.shared.movedFrom).toEqual({ gemini: "shared" });
  await uninstall(box, "all");
  expect(contentOf(box, OWN_USER_FILE).mcp).toEqual({ imported: local("b") });
});

test("servers that were found through search, and other projects' local ones, come back too", async () => {
  const box = sandbox();
  box.write("~/other/.git/HEAD", "");
  const projects = {
    [box.project]: { mcpServers: { b: { command: "b" } } },
    [box.path("~/other")]: { mcpServers: { c: { command: "c", timeout: 2000 } } },
  };
  box.write(CLAUDE, { mcpServers: { a: { command: "a" } }, projects });
  const before = filesOf(box);
  await move(box, "claude-code", ["--search"]);
  await move(box, "claude-code", ["--search"], { cwd: "~/other" });
  expect(Object.keys(contentOf(box, CLAUDE).mcpServers)).toEqual(["mcpmoor"]);
  expect((await edit(box, ["uninstall", "claude-code"], { cwd: "~/" })).restored.sort()).toEqual(["a", "b", "c"]);
  expect(filesOf(box)).toEqual(before);
});

test("a move that was interrupted before the host's file changed can be finished or undone", async () => {
  const box = sandbox();
  const before = box.read(box.write(CURSOR, { mcpServers: { db: { command: "a" } } }));
  const interrupted = async () => {
    await move(box, "cursor");
    box.write(CURSOR, before);
    rmSync(box.data, { recursive: true });
  };
  await interrupted();
  expect(await move(box, "cursor")).toMatchObject({ moved: ["db"], renamed: {} });
  await interrupted();
  await uninstall(box, "cursor");
  expect([box.read(CURSOR), contentOf(box, OWN_USER_FILE).mcp.db.movedFrom]).toEqual([before, undefined]);
});

test("without the record of the install, as for someone else in the project, the entries are converted", async () => {
  const box = sandbox();
  const mcpServers = { db: { type: "stdio", command: "node", args: ["db.js"], env: { KEY: `\${KEY:-none}` } } };
  box.write(".mcp.json", { mcpServers });
  await move(box, "claude-code", ["--scope", "project"]);
  rmSync(box.data, { recursive: true });
  const installed = box.read(".mcp.json");
  await uninstall(box, "claude-code");
  expect(box.read(".mcp.json")).toBe(installed);
  await uninstall(box, "claude-code", "--scope", "project");
  expect([contentOf(box, ".mcp.json"), contentOf(box, "mcpmoor.json")]).toEqual([{ mcpServers }, { mcp: {} }]);
});

test("a moved server is not removed from under its host by accident", async () => {
  const box = sandbox();
  box.write(CURSOR, { mcpServers: { db: { command: "a" } } });
  await move(box, "cursor");
  expect((await edit(box, ["remove", "db"])).json.error.hint).toContain("mcp uninstall cursor");
  expect((await edit(box, ["remove", "db", "--force"])).code).toBe(0);
});

test("an install that 0.1.0 made is undone", async () => {
  const box = sandbox();
  const stored = (name) =>
    readFileSync(`${ROOT}/fixtures/release-0.1.0/install/${name}`, "utf8").replaceAll("BIN", BIN);
  box.write(CODEX, stored("installed.toml"));
  box.write(OWN_USER_FILE, stored("mcpmoor.json"));
  box.write("before.toml", stored("before.toml"));
  expect((await uninstall(box, "codex")).lost).toEqual([]);
  expect(contentOf(box, CODEX)).toEqual(contentOf(box, "before.toml"));
});

test.each([
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["Windows-1252", (text) => Buffer.from(text, "latin1")],
])("a file in %s comes back byte for byte", async (_, encode) => {
  const box = sandbox();
  const bytes = encode('{ // café\r\n "mcpServers": {"db": {"args":[ "a" ],\r\n"command":"node"}}}\r\n');
  const file = box.write(CURSOR, bytes);
  await move(box, "cursor");
  expect(readFileSync(file)).not.toEqual(bytes);
  await uninstall(box, "cursor");
  expect(readFileSync(file)).toEqual(bytes);
});
