import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";

const ids = ({ json }) => json.tools.map(({ id }) => id);

test("an odd schema keeps its tool, and a broken one costs only itself", async () => {
  const box = sandbox();
  const withProperty = (x) => ({ inputSchema: { type: "object", properties: { x } } });
  const deep = Array.from({ length: 200 }).reduce((inner) => ({ items: inner }), {});
  const tools = [
    tool("good"),
    tool("empty", { inputSchema: {}, description: null }),
    tool("dangling", withProperty({ $ref: "#/$defs/gone" })),
    tool("boolean", withProperty(true)),
    tool("either", {
      inputSchema: { anyOf: [{ properties: { x: { type: "integer" } }, required: ["x"] }, { required: ["y"] }] },
    }),
    tool("draft7", {
      inputSchema: { $schema: "http://json-schema.org/draft-07/schema#", type: "object" },
      outputSchema: { $ref: "#/gone" },
    }),
    tool("runaway", withProperty({ type: "string", pattern: "^(a+)+$" })),
    tool("broken", { inputSchema: "text" }),
    tool("deep", withProperty(deep)),
    { description: "no name" },
  ];
  box.userConfig({ mcp: { s: scripted({ tools }) } });

  const listed = await box.json(["tools"]);
  expect(ids(listed)).toEqual(["s_good", "s_empty", "s_dangling", "s_boolean", "s_either", "s_draft7", "s_runaway"]);
  expect(listed.stderr).toMatch(/"broken" was left out.*"deep" was left out: .*limit of 128.*no name/s);
  const sent = async (...words) => JSON.parse((await box.run(["call", ...words])).stdout).arguments;
  expect(await sent("s_dangling", "x=1")).toEqual({ x: "1" });
  expect(await sent("s_either", "x=1")).toEqual({ x: 1 });
  expect(await sent("s_runaway", `x=${"a".repeat(64)}!`)).toEqual({ x: `${"a".repeat(64)}!` });
});

test("every page is read, and a repeating or endless cursor stops", async () => {
  const box = sandbox();
  const page = (name, nextCursor) => ({ tools: [tool(name)], nextCursor });
  const endless = Object.fromEntries(
    Array.from({ length: 1001 }, (_, at) => [at || "start", { tools: [], nextCursor: String(at + 1) }]),
  );
  box.userConfig({
    mcp: {
      three: scripted({ pages: { start: page("a", "2"), 2: page("b", ""), "": page("c") } }),
      loop: scripted({ pages: { start: page("a", "same"), same: page("a", "same") } }),
      endless: scripted({ pages: endless }),
    },
  });
  const listed = await box.json(["tools"]);
  expect(ids(listed)).toEqual(["three_a", "three_b", "three_c", "loop_a"]);
  expect(listed.stderr).toMatch(/loop: It repeats a page cursor.*endless: .*limit of 1,000 pages/s);
});

test("more tools than the limit are refused by name", async () => {
  const box = sandbox();
  const toolsFile = box.write(
    "tools.json",
    JSON.stringify(Array.from({ length: 50_001 }, (_, at) => ({ name: `t${at}` }))),
  );
  box.userConfig({ mcp: { s: scripted({ toolsFile }) } });
  expect(await box.run(["tools"])).toMatchObject({ code: 3, stderr: expect.stringContaining("limit of 50,000 tools") });
});

test("colliding and overlong names get ids of their own, and the plain id is refused", async () => {
  const box = sandbox();
  const names = ["a.b", "a_b", "a/b", `${"x".repeat(79)}1`, `${"x".repeat(79)}2`];
  box.userConfig({
    mcp: { s: scripted({ tools: names.map((name) => tool(name)) }), s_a: scripted({ tools: [tool("b")] }) },
  });

  const all = ids(await box.json(["tools"]));
  expect(new Set(all).size).toBe(6);
  for (const id of all) expect(id).toMatch(/^[\w-]{1,55}_[\da-f]{8}$/);
  const reached = async (id) => JSON.parse((await box.run(["call", id])).stdout).name;
  expect(await Promise.all([all[2], all[4], all[5]].map(reached))).toEqual([names[2], names[4], "b"]);
  expect(await box.run(["call", "s_a_b"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/ambiguous.*"a\/b" of s/s),
  });
});

test("tools lists what it can, and fails only when no server answered", async () => {
  const box = sandbox();
  const search = tool("search", {
    description: "Find things.\nMore detail.",
    inputSchema: {
      type: "object",
      properties: { query: { type: "string" }, limit: { type: "integer", default: 5 } },
      required: ["query"],
    },
  });
  box.userConfig({ mcp: { s: scripted({ tools: [search] }), dead: scripted({ exitCode: 1 }) } });

  expect(await box.run(["tools"])).toMatchObject({
    code: 0,
    stdout: "s_search  Find things.\n",
    stderr: expect.stringContaining("dead failed"),
  });
  expect(await box.json(["tools", "dead"])).toMatchObject({
    code: 3,
    json: { tools: [], unavailable: [{ name: "dead", status: "failed" }] },
  });
  const { stdout } = await box.run(["tools", "s_search"]);
  expect(stdout).toContain("s_search(query: string, limit?: integer)");
  expect(stdout).toContain("mcp call s_search query=QUERY");
  expect(await box.json(["tools", "daed"])).toMatchObject({
    code: 2,
    json: { error: { code: "unknown_name", hint: 'Did you mean "dead"?' } },
  });
});
