import { expect, test } from "vitest";
import { Host } from "../../src/host/host.js";
import { Snapshot } from "../../src/host/snapshot.js";
import { local, OWN_USER_FILE, placesOf, remote } from "../config/support.js";
import { sandbox } from "../support/sandbox.js";

const OURS = { db: local("db-server"), docs: remote("https://docs.test/mcp"), git: local("git-server", "--all") };
const names = ({ servers }) => servers.map(({ name }) => name).sort();
const offered = async (box, forHost, options) => names(await Snapshot.take(placesOf(box), { forHost, ...options }));

function withOurs() {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: OURS });
  return box;
}

test.each([
  ["the same name", { db: { command: "another" } }, ["docs", "git"]],
  ["the same command", { vcs: { command: "git-server", args: ["--all"] } }, ["db", "docs"]],
  ["the same URL", { manual: { url: "https://DOCS.test/mcp/" } }, ["db", "git"]],
  ["a pointer", { data: { command: "mcp", args: ["serve", "--for", "cursor", "db"] } }, ["docs", "git"]],
  ["other arguments", { vcs: { command: "git-server" } }, ["db", "docs", "git"]],
  ["a disabled entry", { db: { command: "db-server", disabled: true } }, ["db", "docs", "git"]],
  ["the gateway itself", { db: { command: "mcp", args: ["serve", "--for", "cursor"] } }, ["db", "docs", "git"]],
])("what is offered to a host that has %s", async (_, mcpServers, expected) => {
  const box = withOurs();
  box.write(".cursor/mcp.json", { mcpServers });
  expect(await offered(box, "cursor")).toEqual(expected);
  expect(await offered(box, "code")).toEqual(["db", "docs", "git"]);
});

test("OpenCode's entries are left out for OpenCode alone, also under --config", async () => {
  const box = withOurs();
  box.userConfig({
    mcp: { mine: local("a"), db: local("mcp", "serve", "db") },
    mcpServers: { unread: { command: "b" } },
  });
  expect(await offered(box, "OpenCode")).toEqual(["docs", "git", "unread"]);
  expect(await offered(box, "opencode", { configFile: box.path(OWN_USER_FILE) })).toEqual(["docs", "git"]);
  expect(await offered(box, "claude")).toEqual(["db", "docs", "git", "mine", "unread"]);
});

test("a pointer that Claude Code has switched off does not count", async () => {
  const box = withOurs();
  const serving = (name) => ({ command: "mcp", args: ["serve", name] });
  box.write(".mcp.json", { mcpServers: { db: serving("db"), git: serving("git") } });
  box.write("~/.claude.json", { projects: { [box.project]: { disabledMcpjsonServers: ["git"] } } });
  expect(await offered(box, "claude-code")).toEqual(["docs", "git"]);
  expect(await offered(box, "claude-code", { only: "db" })).toEqual(["db"]);
});

test("an unknown host is a usage error with a suggestion", async () => {
  for (const only of [undefined, "db"]) {
    const error = { code: "usage", hint: expect.stringContaining("opencode") };
    await expect(offered(withOurs(), "opencod", { only })).rejects.toMatchObject(error);
  }
});

test("edits to the host's files are followed, and a broken one changes nothing", async () => {
  const box = withOurs();
  const host = await Host.open(placesOf(box), { isLongLived: true, forHost: "cursor" });
  box.beforeRemoval(() => host.close());
  await host.applyEdits();
  box.write("~/.cursor/mcp.json", { mcpServers: { db: { command: "x" } } });
  await expect.poll(() => names(host.snapshot)).toEqual(["docs", "git"]);
  box.write("~/.cursor/mcp.json", '{"mcpServers": [}');
  await expect(host.reloadNow()).rejects.toThrow("mcp.json");
  expect(names(host.snapshot)).toEqual(["docs", "git"]);
  box.write("~/.cursor/mcp.json", { mcpServers: {} });
  await expect.poll(() => names(host.snapshot)).toEqual(["db", "docs", "git"]);
});
