import { mkdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { allRules } from "../../src/config/rules.js";
import { localFile } from "../../src/config/sources.js";
import { BIN, sandbox } from "../support/sandbox.js";
import { load, local, OWN_USER_FILE, placesOf, remote, useFixture } from "./support.js";

describe("discovery", () => {
  test("each layer beats the one before it", async () => {
    const box = sandbox();
    mkdirSync(box.path("sub"));
    const env = { OPENCODE_CONFIG: box.path("~/named.json"), OPENCODE_CONFIG_DIR: box.path("~/extra") };
    const ours = (file) => (word) => box.write(file, { mcp: { x: local(word) } });
    const claude = (word) => ({ mcpServers: { x: { command: word } } });
    const layers = [
      ["user", (word) => box.write("~/.claude.json", claude(word))],
      ["user", ours("~/.config/opencode/config.json")],
      ["user", ours("~/.config/opencode/opencode.json")],
      ["user", ours("~/.config/opencode/opencode.jsonc")],
      ["user", ours("~/named.json")],
      ["user", ours(OWN_USER_FILE)],
      ["project", (word) => box.write(".mcp.json", claude(word))],
      ["project", ours("opencode.json")],
      ["project", ours("opencode.jsonc")],
      ["project", ours("sub/opencode.json")],
      ["project", ours("sub/.opencode/opencode.json")],
      ["project", ours(".opencode/opencode.json")],
      ["project", ours("mcpmoor.json")],
      ["project", ours("sub/mcpmoor.jsonc")],
      ["user", ours("~/.opencode/opencode.json")],
      ["user", ours("~/extra/opencode.json")],
      [
        "user",
        (word) => {
          env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ mcp: { x: local(word) } });
          return "OPENCODE_CONFIG_CONTENT";
        },
      ],
      ["local", (word) => box.write("~/.claude.json", { projects: { [box.project]: claude(word) } })],
      ["local", ours(localFile(placesOf(box)))],
    ];
    for (const [at, [scope, write]] of layers.entries()) {
      const file = write(`layer-${at}`);
      const { named, problems, watched } = await load(box, { env, cwd: "sub" });
      expect(named.x).toMatchObject({ origin: { file, scope }, definition: { command: [`layer-${at}`] } });
      expect(problems).toEqual([]);
      if (file !== "OPENCODE_CONFIG_CONTENT") expect(watched).toContain(file);
    }
  });

  test("the walk stops at the git root, and OpenCode's switch drops the project's files", async () => {
    const box = sandbox();
    box.write("../opencode.json", { mcp: { outside: local("a") } });
    box.projectConfig({ mcp: { inside: local("a") } });
    expect(Object.keys((await load(box)).named)).toEqual(["inside"]);
    expect((await load(box, { env: { OPENCODE_DISABLE_PROJECT_CONFIG: "1" } })).servers).toEqual([]);
  });

  test("a named file is read alone, and must exist", async () => {
    const box = sandbox();
    box.userConfig({ mcp: { mine: local("a") } });
    box.write(".mcp.json", { mcpServers: { theirs: { command: "a" } } });
    box.write("ci.json", { mcp: { ci: local("a") } });
    expect(Object.keys((await load(box, { configFile: "ci.json" })).named)).toEqual(["ci"]);
    await expect(load(box, { configFile: "absent.json" })).rejects.toThrow("There is no config file");
  });

  test("a private file from a newer version is not guessed at", async () => {
    const box = sandbox();
    box.write(localFile(placesOf(box)), { version: 2, mcp: { x: local("a") } });
    expect(await load(box)).toMatchObject({
      servers: [],
      problems: [{ severity: "fatal", message: expect.stringMatching(/newer/) }],
    });
  });

  test("only this program's own mcp serve is skipped", async () => {
    const box = sandbox();
    const mcp = {
      bare: local("mcp", "serve"),
      byPath: local(process.execPath, BIN, "serve"),
      otherConfig: local("mcpmoor", "serve", "--config", "other.json"),
      stranger: local("node", "dist/mcp.js", "serve"),
    };
    box.userConfig({ mcp });
    expect(Object.keys((await load(box)).named)).toEqual(["otherConfig", "stranger"]);
  });
});

describe("the two shapes", () => {
  test("the nested shape gives the same kind of entry as the flat one", async () => {
    const box = sandbox();
    useFixture(box, "opencode-nested");
    const { named, settings, layers, problems } = await load(box);
    expect(named.remote.definition.oauth).toEqual({ clientId: "moor", callbackPort: 8123 });
    expect(named.off.enabled).toBe(false);
    expect(settings.timeout).toEqual({ startup: 45000 });
    expect(allRules(layers[0].rules)).toMatchObject([{ pattern: "local_exit", action: "deny" }]);
    expect(problems).toEqual([]);
  });

  test("servers and timeout are legal names, and a flat entry beats a nested one", async () => {
    const box = sandbox();
    box.userConfig({ mcp: { servers: local("a"), timeout: local("b") } });
    box.projectConfig({ mcp: { x: local("flat"), servers: { x: local("nested") } } });
    const { servers } = await load(box);
    expect(servers.map(({ name, definition }) => [name, ...definition.command])).toEqual([
      ["servers", "a"],
      ["timeout", "b"],
      ["x", "flat"],
    ]);
  });

  test("each field knows its own file and line", async () => {
    const box = sandbox();
    const user = box.userConfig({ mcp: { x: { ...local("a"), environment: { A: "1" } } } });
    const project = box.projectConfig('{"mcp": {\n"x": {\n"env": {\n"B": "2"}}}}');
    const { x } = (await load(box)).named;
    expect(x.definition.environment).toEqual({ A: "1", B: "2" });
    expect(x.origin).toEqual({ file: user, line: 3, scope: "user" });
    expect(x.originOf(["environment", "A"])).toEqual({ file: user, line: 9, scope: "user" });
    expect(x.originOf(["environment", "B"])).toEqual({ file: project, line: 4, scope: "project" });
  });

  test("a switch with nothing beneath it is a problem, not a server", async () => {
    const box = sandbox();
    box.projectConfig({ mcp: { ghost: { enabled: true } } });
    expect(await load(box)).toMatchObject({
      servers: [],
      problems: [{ line: 3, message: expect.stringMatching(/no file defines it/) }],
    });
  });
});

describe("entries as people type them", () => {
  test.each([
    [
      { command: "npx", args: ["-y", "pkg"], env: { PORT: 80 } },
      { command: ["npx", "-y", "pkg"], environment: { PORT: "80" } },
    ],
    [{ type: "local", command: "npx -y 'two words' {env:A}" }, { command: ["npx", "-y", "two words", "{env:A}"] }],
    [{ type: "stdio", command: "npx -y pkg", args: [] }, { command: ["npx", "-y", "pkg"] }],
    [
      { type: "sse", url: "https://example.test/sse" },
      { type: "remote", transport: "sse" },
    ],
    [{ url: "https://example.test/mcp" }, { type: "remote" }],
    [
      { type: " Local ", command: " node ", args: ["a"], timeout: "5000" },
      { ...local("node", "a"), timeout: 5000 },
    ],
    [
      { type: "Streamable-HTTP", url: "https://example.test ", oauth: { callback_port: "81" } },
      remote("https://example.test", { oauth: { callbackPort: 81 } }),
    ],
  ])("%j", async (written, definition) => {
    const box = sandbox();
    box.projectConfig({ mcpServers: { x: written } });
    expect((await load(box)).named.x.definition).toMatchObject(definition);
  });

  test("a program whose path has a space is not split", async () => {
    const box = sandbox();
    const program = box.write("My Tools/server", "");
    box.projectConfig({ mcp: { x: { type: "local", command: program } } });
    expect((await load(box)).named.x.definition.command).toEqual([program]);
  });

  test.each([
    ['"type": "local",\n"comand": ["a"]', 4, "entry", 'unknown key "comand". Did you mean "command"?'],
    ['"type": "remote",\n"url": "example.test/mcp"', 4, "entry", 'Write "https://example.test/mcp"'],
    ['"type": "remote",\n"url": "localhost:80/mcp"', 4, "entry", 'Write "http://localhost:80/mcp"'],
    ['"command": ["a"]', 2, "note", 'Add "type": "local"'],
    ['"timeout": 5', 2, "entry", 'needs "type": "local" with a "command"'],
    ['"type": "local"', 2, "entry", 'needs "command"'],
    ['"type": "local",\n"command": "a | b"', 4, "entry", "Write it as a list"],
    ['"type": "local", "command": ["a"],\n"enabled": "false"', 4, "entry", "true or false, without quotes"],
    ['"type": "local", "command": ["a"],\n"timeout": {\n"startp": 1}', 5, "entry", 'Did you mean "startup"?'],
    ['"type": "local", "command": ["a"],\n"colour": "red"', 4, "note", '"colour" is not a setting'],
    ['"type": "local",\n"command": ["a",\n"${TOKEN}"]', 5, "note", "write {env:TOKEN}"],
    ['"type": "local",\n"command": ["a"]\n"cwd": "."', 5, "fatal", "a comma is missing"],
    ['"type": "local",\n"command": ["C:\\Tools\\a"]', 4, "fatal", "must be doubled"],
    ['"type": "local", "command": ["a"],\n"env": {"A": "b\\u0000"}', 4, "entry", "NUL character"],
    ['"type": "local",\n"enabled": True', 4, "fatal", "must be true, false"],
    ['"type": “local”', 3, "fatal", "straight double quotes"],
  ])("%j has its file, line and fix", async (members, line, severity, fix) => {
    const box = sandbox();
    const file = box.projectConfig(`{"mcp": {"good": {"type": "local", "command": ["a"]},\n"x": {\n${members}}}}`);
    const { problems, named } = await load(box);
    expect(problems).toMatchObject([{ file, line, severity, message: expect.stringContaining(fix) }]);
    if (severity !== "fatal") expect(named.good.definition).toEqual(local("a"));
  });

  test("a shell script's own variables draw no note", async () => {
    const box = sandbox();
    box.projectConfig({ mcp: { x: local("sh", "-c", "exec ${HOME}/server") } });
    expect((await load(box)).problems).toEqual([]);
  });

  test.each([
    ['{"permission": {"a_*": "denny"}}', 'Did you mean "deny"?'],
    ['{"permision": {"a_*": "deny"}}', 'Did you mean "permission"?'],
    ['{"permission": {"a_*": "deny"}, "permission": {}}', "written twice"],
    ["[]", "one object"],
    ["```json\n{}\n```", "belong to Markdown"],
  ])("%s stops everything", async (text, message) => {
    const box = sandbox();
    box.projectConfig(text);
    expect((await load(box)).problems).toMatchObject([
      { severity: "fatal", message: expect.stringContaining(message) },
    ]);
  });

  test("a server named __proto__ is a server like any other", async () => {
    const box = sandbox();
    box.projectConfig('{"mcp": {"__proto__": {"type": "remote", "url": "https://example.test"}}}');
    expect((await load(box)).servers).toMatchObject([
      { name: "__proto__", definition: remote("https://example.test") },
    ]);
  });
});
