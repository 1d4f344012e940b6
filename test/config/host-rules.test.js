import { describe, expect, test } from "vitest";
import { Snapshot } from "../../src/host/snapshot.js";
import { hasMountNamespace, managedSandbox } from "../permission/managed.js";
import { sandbox } from "../support/sandbox.js";
import { actions, load, local, placesOf } from "./support.js";

const TOOLS = ["db read", "db write", "db drop", "web get"];
const SERVERS = { db: { command: "a" }, web: { command: "a" } };
const URL = "https://example.test/mcp";

describe("Gemini CLI", () => {
  const rule = (toolName, decision, priority, more = 'mcpName = "db"') =>
    `[[rule]]\ntoolName = ${JSON.stringify(toolName)}\ndecision = "${decision}"\npriority = ${priority}\n${more}\n`;
  const boxWith = (policy, settings, box = sandbox()) => {
    box.write("~/.gemini/settings.json", { mcpServers: SERVERS, ...settings });
    box.write("~/.gemini/policies/a.toml", policy);
    return box;
  };
  const verdicts = async (box, tools = TOOLS) => (await actions(box, tools, { from: "gemini" })).join(" ");

  test.each([
    ["one tool", rule("drop", "deny", 1), {}, "allow allow deny allow"],
    ["full names", rule(["mcp_db_write", "mcp_web_*", "drop"], "ask_user", 1, ""), {}, "allow ask allow ask"],
    [
      "higher rules",
      rule("*", "deny", 1) + rule("read", "allow", 2) + rule("write", "ask_user", 2),
      {},
      "allow ask deny allow",
    ],
    ["a lower allow", rule("*", "deny", 2) + rule("read", "allow", 1), {}, "deny deny deny allow"],
    ["a higher allow for all", rule("drop", "deny", 1) + rule("mcp_*", "allow", 2, ""), {}, "allow allow allow allow"],
    ["another mode", rule("*", "deny", 1, 'modes = ["plan"]'), {}, "allow allow allow allow"],
    ["a deny on arguments", rule("mcp_db_drop", "deny", 1, 'argsPattern = "x"'), {}, "allow allow ask allow"],
    [
      "an allow on arguments",
      rule("*", "deny", 1) + rule("mcp_db_read", "allow", 2, 'argsPattern = "x"'),
      {},
      "deny deny deny allow",
    ],
    ["confirmationRequired", "", { tools: { confirmationRequired: ["mcp_db_write"] } }, "allow ask allow allow"],
    ["tools.allowed", rule("*", "deny", 299), { tools: { allowed: ["mcp_db_read"] } }, "allow deny deny allow"],
    ["tools.core", "", { tools: { core: ["read_file", "mcp_web_get"] } }, "deny deny deny allow"],
  ])("a policy with %s", async (_, policy, settings, expected) => {
    expect(await verdicts(boxWith(policy, settings))).toBe(expected);
  });

  test("a rule for every tool reaches only Gemini CLI's own servers", async () => {
    expect(await verdicts(boxWith(rule("*", "deny", 1, "")), ["db read", "other read"])).toBe("deny allow");
  });

  test("a project lifts none of the user's rules", async () => {
    const box = boxWith(rule("*", "deny", 1));
    box.write("more/a.toml", rule("write", "allow", 999) + rule("mcp_web_get", "deny", 1, ""));
    box.write(".gemini/settings.json", { tools: { allowed: ["mcp_db_read"] }, adminPolicyPaths: ["more"] });
    expect(await verdicts(box)).toBe("deny deny deny deny");
  });

  test("a rule that is not understood stops everything, and its line is named", async () => {
    const box = boxWith(rule("read", "allow", 1) + rule("drop", "forbid", 1));
    expect((await load(box, { from: "gemini" })).problems).toMatchObject([{ severity: "fatal", line: 6 }]);
  });

  test("the folder of policies is watched before it exists", async () => {
    const box = sandbox();
    expect((await load(box, { from: "gemini" })).watched).toContain(box.path("~/.gemini/policies"));
  });

  test("an empty list of allowed servers allows all", async () => {
    const { servers } = await load(boxWith("", { mcp: { allowed: [] } }), { from: "gemini" });
    expect(servers.map(({ enabled }) => enabled)).toEqual([true, true]);
  });

  test.skipIf(!hasMountNamespace)("the administrator's lowest priority beats the user's highest", async () => {
    const box = boxWith(rule("*", "allow", 999), {}, managedSandbox());
    box.managed(rule("drop", "deny", 0), "gemini-cli/policies/a.toml");
    const { json } = await box.json(["config", "--from", "gemini"]);
    expect(json.rules).toMatchObject([{ pattern: "db_drop", action: "deny", scope: "managed" }]);
  });
});

describe("Zed", () => {
  const tools = {
    "mcp:db:read": { default: "allow" },
    "mcp:db:drop": { default: "deny" },
    terminal: { default: "deny" },
  };
  const context_servers = { db: { tools: { read: true, drop: false } } };

  test.each([
    [{ tool_permissions: { tools } }, "allow allow deny allow allow"],
    [{ tool_permissions: { default: "confirm", tools } }, "allow ask deny ask allow"],
    [{ profiles: { write: { context_servers } } }, "allow allow deny allow allow"],
    [
      { default_profile: "p", profiles: { p: { enable_all_context_servers: false, context_servers } } },
      "allow deny deny deny allow",
    ],
  ])("the agent's settings %j", async (agent, expected) => {
    const box = sandbox();
    box.write("~/.config/zed/settings.json", { context_servers: SERVERS, agent });
    expect((await actions(box, [...TOOLS, "other get"], { from: "zed" })).join(" ")).toBe(expected);
  });
});

describe("Codex", () => {
  const USER = '[mcp_servers.db]\ncommand = "user"\nargs = ["u"]\nenv = { A = "1" }\ndisabled_tools = ["drop"]\n';
  const merged = async (user, project = "") => {
    const box = sandbox();
    box.write("~/.codex/config.toml", user);
    box.write(".codex/config.toml", `[mcp_servers.db]\n${project}`);
    return { box, ...(await load(box, { from: "codex" })) };
  };

  test.each([
    ['command = "project"', ["project", "u"]],
    ['args = ["p"]', ["user", "p"]],
    ["args = []", ["user"]],
  ])("a project's %s joins the user's entry key by key", async (line, command) => {
    const { named } = await merged(`${USER}enabled = false\n`, `${line}\nenv = { B = "2" }`);
    const kept = { enabled: false, excludeTools: ["drop"], environment: { A: "1", B: "2" } };
    expect(named.db.definition).toEqual({ ...local(...command), ...kept });
  });

  test("what a project adds needs approval", async () => {
    const { box } = await merged(USER, 'args = ["p"]');
    const snapshot = await Snapshot.take(placesOf(box), { from: "codex" });
    expect(snapshot.isPending(snapshot.entry("db"))).toBe(true);
  });

  test("the user's headers do not follow a project's URL", async () => {
    const { named } = await merged(`[mcp_servers.db]\nurl = "${URL}"\nhttp_headers = { A = "1" }`, `url = "${URL}2"`);
    expect(named.db.definition).toEqual({ type: "remote", url: `${URL}2` });
  });

  test("an OAuth login and a header helper carry over", async () => {
    const { named, problems } = await merged(
      `[mcp_servers.db]\nurl = "${URL}"\nauth = "oauth"\nhttp_headers_helper = "h \${A}"`,
    );
    expect([named.db.definition, problems]).toEqual([{ type: "remote", url: URL, headersHelper: "h ${A}" }, []]);
  });

  test("a tool's own approval is an exception to its server's prompt", async () => {
    const { box } = await merged(`${USER}default_tools_approval_mode = "prompt"\ntools.read.approval_mode = "approve"`);
    expect(await actions(box, ["db read", "db write"], { from: "codex" })).toEqual(["allow", "ask"]);
  });

  test.skipIf(!hasMountNamespace)("the system's servers are read, and its requirements decide which run", async () => {
    const box = managedSandbox();
    box.managed('[mcp_servers.system]\ncommand = "s"\n[mcp_servers.changed]\ncommand = "s"', "codex/config.toml");
    const more = `[mcp_servers.changed]\ncommand = "t"\n[mcp_servers.unlisted]\ncommand = "s"\n[mcp_servers.web]\nurl = "${URL}"`;
    box.write("~/.codex/config.toml", USER + more);
    const identities = [
      'system.identity.command = "s"',
      'changed.identity.command = "s"',
      'db.identity.command = { executable = "user", args = [{ match = "prefix", value = "u" }] }',
      'web.identity.url = { match = "regex", expression = "example" }',
    ];
    box.managed(`[mcp_servers]\n${identities.join("\n")}`, "codex/requirements.toml");
    const { json } = await box.json(["config", "--from", "codex"]);
    const states = Object.fromEntries(json.servers.map(({ name, enabled }) => [name, enabled]));
    expect(states).toEqual({ system: true, changed: false, db: true, unlisted: false, web: false });
  });
});
