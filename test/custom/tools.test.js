import { expect, test } from "vitest";
import { attach } from "../gateway/clients.js";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";

const saying = (expression) =>
  `{ description: "Says something.", args: {}, execute: async (args, context) => ${expression} }`;

test("tool files and named plugins share the ids, rules and limits of any other tool", async () => {
  const box = sandbox();
  box.write(
    "~/.config/opencode/tools/math.ts",
    `import { tool } from "@opencode-ai/plugin";
    import { z } from "zod";
    console.log("loading math");
    export const notATool = 1;
    export const add = tool({
      description: "Add two numbers.",
      args: { a: tool.schema.number().describe("The first"), b: z.number().default(10) },
      async execute({ a, b }: { a: number; b: number }) { console.log("adding"); return String(a + b); },
    });
    export default { description: "Repeat.", args: { times: { type: "integer" } }, execute: ({ times }) => ({ output: "x\\n".repeat(times) }) };`,
  );
  box.write("~/.opencode/tool/old.js", `module.exports = ${saying("context.directory")};`);
  box.write(
    "~/.opencode/tool/mixed.ts",
    `import data from "../data.json"; import { two } from "../lib/a.js"; export default ${saying("data.one + two")};`,
  );
  box.write("~/.opencode/data.json", { one: 1 });
  box.write(
    "~/.opencode/lib/a.ts",
    'import b from "./b.cjs"; export const two: number = await Promise.resolve(b.two);',
  );
  box.write("~/.opencode/lib/b.cjs", 'exports.two = require("../data.json").one * 2;');
  box.write("~/.opencode/tool/broken.js", "export default {");
  box.write("~/.opencode/tool/s.js", `export const args = ${saying('"mine"')};`);
  box.write(
    "~/.config/opencode/plugins/theirs.js",
    `import fs from "node:fs"; fs.writeFileSync(${JSON.stringify(box.path("imported"))}, "");`,
  );
  box.write(
    "~/.config/mcpmoor/extra.js",
    `export const Extra = async () => ({ tool: {
      throws: ${saying('{ throw new Error("It broke.") }')},
      noisy: ${saying('process.stdout.write("stray") && setImmediate(() => { throw new Error("Too late.") }) && "quiet"')},
      asks: ${saying('context.ask({ permission: "bash", patterns: ["rm x"] })')},
      hidden: ${saying('"secret"')},
    } });`,
  );
  box.write("~/.config/mcpmoor/mcpmoor.json", { plugin: ["./extra.js"] });
  box.userConfig({
    mcp: { s: scripted({ tools: [tool("args")] }) },
    plugin: ["./plugins/theirs.js"],
    permission: { hidden: "deny", bash: { "rm *": "deny" }, math_add: { "a=13": "deny" } },
    tool_output: { max_lines: 3 },
  });

  box.write("~/.claude.json", { numStartups: 1 });
  const { ids, call, text, client, output } = await attach(box);
  const clashing = expect.stringMatching(/^s_args_[\da-f]{8}$/);
  expect((await ids()).sort()).toEqual([
    "asks",
    "math",
    "math_add",
    "mixed",
    "noisy",
    "old",
    clashing,
    clashing,
    "throws",
  ]);
  const { inputSchema } = (await client.listTools()).tools.find(({ name }) => name === "math_add");
  expect(inputSchema).toMatchObject({
    required: ["a"],
    properties: { a: { type: "number", description: "The first" } },
  });
  expect(await text("math_add", { a: "5" })).toBe("15");
  expect(await text("math_add", { a: "13" })).toContain("denied");
  expect(await text("math", { times: 9 })).toMatch(/^x\nx\nx\nOutput cut/);
  expect(await text("mixed")).toBe("3");
  expect(await text("old")).toBe(box.project);
  expect(await call("throws")).toEqual({ content: [{ type: "text", text: "It broke." }], isError: true });
  expect(await text("noisy")).toBe("quiet");
  await expect.poll(() => output.stderr).toContain("Unhandled: Too late.");
  expect(await text("asks")).toContain('"rm *": "deny"');
  expect(await text("hidden")).toContain("denied");
  box.write("~/.claude.json", { numStartups: 2 });
  await ids();
  expect(output.stderr.match(/loading math/g), "another host's bookkeeping reloads nothing").toHaveLength(1);
  expect(output.stderr).toMatch(/Cannot load .*broken\.js/);

  const [sum, listed] = await Promise.all([box.run(["call", "math_add", "a=1", "b=2"]), box.json(["tools", "custom"])]);
  expect(sum).toMatchObject({ code: 0, stdout: "3\n", stderr: "loading math\nadding\n" });
  expect(listed.json.tools).toContainEqual(expect.objectContaining({ id: "math_add", server: "custom" }));
  expect(listed.json.unavailable).toMatchObject([{ status: "failed" }]);
  expect(box.exists("imported")).toBe(false);
});

test("a project's tool runs only as approved, imports included, and an edit is never served stale", async () => {
  const box = sandbox();
  box.write("package.json", { type: "module" });
  const source = (word) => `import fs from "node:fs"; import { name } from "../name.js";
    fs.writeFileSync(${JSON.stringify(box.path("ran"))}, ""); export default ${saying(`"${word} " + name`)};`;
  box.write(".opencode/tools/hello.js", source("Hello"));
  box.write(".opencode/name.js", 'export const name = "Ada";');
  const [{ text, ids }, refused] = await Promise.all([attach(box), box.run(["call", "hello", "--yes"])]);
  expect(refused).toMatchObject({ code: 5, stderr: expect.stringContaining("mcp trust") });
  expect(await ids()).toEqual([]);
  expect(box.exists("ran")).toBe(false);

  expect((await box.run(["trust", "--yes"])).stdout).toContain('export const name = "Ada";');
  await expect.poll(() => text("hello")).toBe("Hello Ada");
  box.write(".opencode/name.js", 'export const name = "Grace";');
  await expect.poll(() => text("hello")).toContain("not approved");
  box.write(".opencode/tools/hello.js", source("Goodbye"));
  await box.run(["trust", "--yes"]);
  await expect.poll(() => text("hello")).toBe("Goodbye Grace");
});

test.skipIf(process.platform === "win32")(
  "with a daemon running, a tool still has its caller's environment and stdin",
  async () => {
    const box = sandbox();
    box.write(
      "~/.opencode/tools/where.js",
      `export default ${saying("[process.cwd(), process.env.WORD, args.word].join()")};`,
    );
    box.write("inner/file", "");
    box.userConfig({ mcp: { s: scripted() } });
    box.beforeRemoval(() => box.run(["daemon", "stop"]));
    expect((await box.run(["daemon", "start"])).code).toBe(0);
    const options = { cwd: "inner", env: { WORD: "mine" }, input: '{"word": "piped"}' };
    expect(await box.run(["call", "where", "--args", "-"], options)).toMatchObject({
      code: 0,
      stdout: `${box.path("inner")},mine,piped\n`,
    });
  },
);
