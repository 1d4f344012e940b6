import { mkdirSync, truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/base/limits.js";
import { otherHosts } from "../../src/config/hosts.js";
import { allRules } from "../../src/config/rules.js";
import { sandbox } from "../support/sandbox.js";
import { load, useFixture } from "./support.js";

describe("files as editors save them", () => {
  const HOSTS = otherHosts().map(({ id }) => id);
  const essence = ({ servers, layers, problems }) => ({
    servers: servers.map(({ name, definition, origin }) => [name, definition, origin.line]),
    rules: layers
      .flatMap((layer) => [...layer.restrictions, ...[layer, ...layer.agents].flatMap(({ rules }) => allRules(rules))])
      .map(({ pattern, action, origin }) => [pattern, action, origin.line]),
    prompts: layers.flatMap((layer) => layer.agents.map(({ prompt }) => prompt)),
    problems: problems.map(({ line, message }) => [line, message]),
  });

  test.each(["opencode", "opencode-nested", ...HOSTS])("%s", async (name) => {
    const read = async (change, projectName) => {
      const box = sandbox({ projectName });
      useFixture(box, name, change);
      return essence(await load(box, { from: "all" }));
    };
    const clean = await read();
    expect(clean.servers.length).toBeGreaterThan(0);
    expect(await read((text) => `\ufeff${text.replaceAll("\n", "\r\n")}`, "prøject [1] $& {env:X}")).toEqual(clean);
    expect(await read((text) => Buffer.from(`\ufeff${text}`, "utf16le"))).toEqual(clean);
    expect(await read((text) => text.replace(/^ +/gm, (indent) => "\u00a0".repeat(indent.length)))).toEqual(clean);
    expect(await read((text) => text.replace(/([}\]])(\n\}\n)$/, "$1, /* last */$2").trimEnd())).toEqual(clean);
  });

  test("an empty file is an empty config", async () => {
    const box = sandbox();
    box.userConfig("// nothing yet\n");
    box.write(".mcp.json", "");
    expect((await load(box)).problems).toEqual([]);
  });

  test("a Markdown agent gives its rules and prompt", async () => {
    const box = sandbox();
    useFixture(box, "opencode");
    const { rules, prompts } = essence(await load(box));
    expect(rules.slice(1)).toEqual([
      ["local_big", "deny", 5],
      ["local_*", "ask", 7],
      ["local_echo", "allow", 8],
    ]);
    expect(prompts).toEqual(["Review the change, and alter nothing."]);
  });
});

describe("limits", () => {
  test.each([LIMITS.configDepth + 1, 200_000])("nesting of %i levels is refused", async (depth) => {
    const box = sandbox();
    const nested = "[".repeat(depth) + "]".repeat(depth);
    box.projectConfig(`{"a": ${nested}}`);
    box.write(".codex/config.toml", `a = ${nested}`);
    const { problems } = await load(box, { from: "codex" });
    expect(problems.map(({ severity, message }) => [severity, /nested/.test(message)])).toEqual([
      ["fatal", true],
      ["fatal", true],
    ]);
  });

  test("a file past the size limit, or a folder in a file's place, is refused unread", async () => {
    const box = sandbox();
    truncateSync(box.projectConfig("{}"), LIMITS.fileBytes + 1);
    truncateSync(box.write("~/.claude.json", "{}"), LIMITS.fileBytes + 1);
    mkdirSync(box.path("mcpmoor.json"));
    expect((await load(box)).problems).toMatchObject([
      { severity: "skipped", message: expect.stringMatching(/limit of 64 MB/) },
      { severity: "fatal", message: expect.stringMatching(/limit of 64 MB/) },
      { severity: "fatal", message: expect.stringMatching(/not a regular file/) },
    ]);
  });
});
