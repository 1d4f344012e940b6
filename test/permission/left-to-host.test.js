import { expect, test } from "vitest";
import { CallingHost } from "../../src/config/calling-host.js";
import { Snapshot } from "../../src/host/snapshot.js";
import { PolicyForHost } from "../../src/permission/left-to-host.js";
import { Verdicts } from "../../src/routing/verdicts.js";
import { load, local, OWN_USER_FILE, placesOf } from "../config/support.js";
import { sandbox } from "../support/sandbox.js";
import { object, text } from "./judge.js";

const OPENCODE = "~/.config/opencode/opencode.json";
const LATER = "~/.opencode/opencode.json";
const CLAUDE = "~/.claude/settings.json";
const rules = (permission) => ({ permission });
const agents = (byName) => ({
  agent: Object.fromEntries(Object.entries(byName).map(([name, set]) => [name, rules(set)])),
});
const ask = rules({ db_query: "ask" });
const claude = (action) => ({ permissions: { [action]: ["mcp__db__query"] } });
const offButForOne = { tools: { "db*": false }, agent: { dba: { tools: { "db*": true } } } };

/** The action for `db_query` with `DROP x`. */
async function actionOf(box, { env, ...options }) {
  const snapshot = await Snapshot.take(placesOf(box, { env }), { only: "db", ...options });
  const definition = { name: "query", inputSchema: object({ sql: text }) };
  const tool = { id: "db_query", plainId: "db_query", server: "db", name: "query", definition };
  return (await new Verdicts(snapshot).forCall(tool, snapshot.config.servers[0], { sql: "DROP x" })).action;
}

function boxWith(files) {
  const box = sandbox();
  for (const [file, content] of Object.entries(files)) box.write(file, content);
  box.write(OWN_USER_FILE, { mcp: { db: local("db-server") }, ...files[OWN_USER_FILE] });
  return box;
}

test.each([
  ["its ask", "opencode", { [OPENCODE]: ask }, "ask"],
  ["its ask over its deny", "opencode", { [OPENCODE]: rules({ "*": "deny", db_query: "ask" }) }, "ask"],
  [
    "its ask beside a rule on other arguments",
    "opencode",
    { [OPENCODE]: rules({ db_query: { "*": "ask", "sql=A*": "deny" } }) },
    "ask",
  ],
  ["its ask in a project", "opencode", { "opencode.json": ask }, "ask"],
  ["a deny that one agent lifts", "opencode", { [OPENCODE]: offButForOne }, "deny"],
  [
    "the default agent's deny",
    "opencode",
    { "~/.config/opencode/agent/build.md": "---\npermission:\n  db_query: deny\n---\n" },
    "deny",
  ],
  ["its ask", "claude", { [CLAUDE]: claude("ask") }, "ask"],
  [
    "its approval mode",
    "codex",
    {
      "~/.codex/config.toml":
        '[mcp_servers.db]\ncommand = "mcp"\nargs = ["serve", "db"]\ndefault_tools_approval_mode = "prompt"',
    },
    "ask",
  ],
])("%s is left to %s, and only for one named server", async (_, forHost, files, usual) => {
  const box = boxWith(files);
  const from = "codex";
  expect(await actionOf(box, { from, forHost })).toBe("allow");
  for (const options of [{}, { forHost: "cursor" }, { forHost, only: undefined }])
    expect(await actionOf(box, { from, ...options })).toBe(usual);
});

test.each([
  ["its deny", "opencode", { [OPENCODE]: rules({ db_query: "deny" }) }, "deny"],
  ["its deny", "claude", { [CLAUDE]: claude("deny") }, "deny"],
  ["its ask on arguments", "opencode", { [OPENCODE]: rules({ db_query: { "sql=DROP*": "ask" } }) }, "ask"],
  [
    "its ask on arguments beneath a plain ask",
    "opencode",
    { [OPENCODE]: rules({ db_query: { "sql=DROP*": "ask" }, "db_*": "ask" }) },
    "ask",
  ],
  [
    "a deny on arguments that an agent lifts",
    "opencode",
    { [OPENCODE]: { ...rules({ db_query: { "sql=DROP*": "deny" } }), ...agents({ dba: { "db_*": "allow" } }) } },
    "deny",
  ],
  [
    "a list of allowed arguments that an agent lifts",
    "opencode",
    {
      [OPENCODE]: {
        ...rules({ db_query: { "*": "deny", "sql=SELECT*": "allow" } }),
        ...agents({ dba: { "db_*": "allow" } }),
      },
    },
    "deny",
  ],
  [
    "the default agent's rule on arguments",
    "opencode",
    { [OPENCODE]: agents({ build: { db_query: { "sql=DROP*": "deny" } } }) },
    "deny",
  ],
  [
    "a deny that only a disabled agent lifts",
    "opencode",
    { [OPENCODE]: offButForOne, [LATER]: { agent: { dba: { disable: true } } } },
    "deny",
  ],
  [
    "a deny that only an agent of ours lifts",
    "opencode",
    { [OPENCODE]: rules({ db_query: "deny" }), [OWN_USER_FILE]: agents({ plan: { db_query: "allow" } }) },
    "deny",
  ],
  [
    "a deny that only an unapproved project's agent lifts",
    "opencode",
    { [OPENCODE]: rules({ db_query: "deny" }), "opencode.json": agents({ dba: { db_query: "allow" } }) },
    "deny",
  ],
  ["our ask", "opencode", { [OWN_USER_FILE]: ask }, "ask"],
  ["our ask beneath its ask", "opencode", { [OWN_USER_FILE]: ask, [LATER]: ask }, "ask"],
  [
    "our deny that its agent lifts",
    "opencode",
    { [OWN_USER_FILE]: rules({ db_query: "deny" }), [OPENCODE]: offButForOne },
    "deny",
  ],
  ["our default agent's deny", "opencode", { [OWN_USER_FILE]: agents({ build: { db_query: "deny" } }) }, "deny"],
  ["Claude Code's ask", "opencode", { [CLAUDE]: claude("ask"), [OPENCODE]: ask }, "ask"],
  ["OpenCode's ask", "claude", { [CLAUDE]: claude("ask"), [OPENCODE]: ask }, "ask"],
])("%s holds for %s", async (_, forHost, files, action) => {
  expect(await actionOf(boxWith(files), { forHost })).toBe(action);
});

test("an agent that is named keeps its denies", async () => {
  expect(await actionOf(boxWith({ [OPENCODE]: offButForOne }), { forHost: "opencode", agent: "plan" })).toBe("deny");
});

test("a rule of the managed scope holds", async () => {
  const env = { OPENCODE_PERMISSION: '{"db_query": "ask"}' };
  expect(await actionOf(boxWith({}), { forHost: "opencode", env })).toBe("ask");
});

test("an administrator's ask holds in the host's own managed files", async () => {
  const box = boxWith({ [OPENCODE]: ask, [CLAUDE]: claude("ask") });
  const { layers } = await load(box);
  for (const [name, file] of Object.entries({ opencode: OPENCODE, claude: CLAUDE })) {
    const host = new CallingHost(name, placesOf(box));
    const layer = layers.find((layer) => layer.file === box.path(file));
    const managed = { ...layer, scope: "managed", file: host.paths.at(-1) };
    const judge = (one) => new PolicyForHost([one], { baselines: [] }, host).verdict({ id: "db_query", server: "db" });
    expect([judge(layer).action, judge(managed).action], name).toEqual(["allow", "ask"]);
  }
});

test("a variable cannot pass off our file as OpenCode's", async () => {
  const box = boxWith({ [OWN_USER_FILE]: ask });
  expect(await actionOf(box, { forHost: "opencode", env: { OPENCODE_CONFIG: box.path(OWN_USER_FILE) } })).toBe("ask");
});

test("an approved deny holds until the agent that lifts it is approved", async () => {
  const box = boxWith({ "opencode.json": { tools: offButForOne.tools } });
  const approve = async () => {
    const snapshot = await Snapshot.take(placesOf(box), {});
    await snapshot.approvals.approve(snapshot.unapproved());
  };
  await approve();
  box.projectConfig(offButForOne);
  expect(await actionOf(box, { forHost: "opencode" })).toBe("deny");
  await approve();
  expect(await actionOf(box, { forHost: "opencode" })).toBe("allow");
});
