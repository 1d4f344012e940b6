import { expect, test } from "vitest";
import { findPlaces } from "../../src/base/places.js";
import { Host } from "../../src/host/host.js";
import { attach, talkative } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { literal, reference, scripted, tool } from "../support/servers.js";

const LONG = "x".repeat(60_000);
const long = { content: [{ type: "text", text: LONG }], structuredContent: { text: LONG } };

/** Sends as a model through the pipeline itself. */
async function sender(config, box = sandbox()) {
  box.userConfig(config);
  const host = await Host.open(findPlaces(box.project, box.env), { isLongLived: false });
  box.beforeRemoval(() => host.close());
  return (method, params, { client = "a", ...rest } = {}) =>
    host.send({ method, params, caller: { kind: "model", id: host, client }, interaction: {}, ...rest });
}

async function allPages(read, first) {
  let whole = "";
  for (let uri = first; uri; ) {
    const { contents } = await read(uri);
    whole += contents[0].text;
    uri = contents[1]?.text.split(" ").at(-1);
  }
  return whole;
}

test("a client of the gateway follows the links of a cut result to all of it", async () => {
  const box = sandbox();
  const lines = Array.from({ length: 9000 }, (_, at) => `línea ${at}`).join("\n");
  box.userConfig({ mcp: { fs: reference("filesystem", box.project) } });
  const { client, call } = await attach(box);
  const { content } = await call("fs_read_text_file", { path: box.write("long.txt", lines) });
  const link = content.find(({ type }) => type === "resource_link");
  expect(content[1].text).toContain(link.uri);
  expect(await allPages((uri) => client.readResource({ uri }), link.uri)).toBe(lines);
});

test("resources and prompts are cut for a model with the rest in pages, and whole for a program", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { notes: talkative("modern") }, tool_output: { max_bytes: 12 } });
  const host = await open(box);
  const [uri, args] = ["notes://today", { file: "a-long-name" }];
  const read = (uri) => host.read(uri);
  const [{ text }] = (await read(uri)).contents;
  expect(text).toMatch(/^notes has no\nOutput cut after 12 bytes/);
  expect(await allPages(read, text.split(" ").at(-1))).toBe("notes has notes://today");
  const { messages } = await host.prompt("notes_review", args);
  expect(messages[0].content.text).toMatch(/^Review a-lon\nOutput cut/);
  expect(await allPages(read, messages[1].content.uri)).toBe("Review a-long-name");
  expect((await host.read(uri, { raw: true })).contents[0].text).toBe("notes has notes://today");
  expect((await host.prompt("notes_review", args, { raw: true })).messages[0].content.text).toBe("Review a-long-name");
});

test("only its own caller reads a page, and neither that nor a refusal starts a server", async () => {
  const box = sandbox();
  const send = await sender({ mcp: { s: scripted(), idle: scripted({ pids: box.path("pids") }) } }, box);
  const { uri } = (await send("tools/call", { name: "s_big", arguments: { bytes: 60_000 } })).content.at(-1);
  await expect(send("resources/read", { uri }, { client: "b" })).rejects.toThrow("no saved output");
  expect(await allPages((uri) => send("resources/read", { uri }), uri)).toBe(LONG);
  expect(box.exists("pids")).toBe(false);
});

test("a deny of the call ends the pages of its result", async () => {
  const box = sandbox();
  const mcp = { s: scripted() };
  box.userConfig({ mcp, permission: { s_big: { "bytes=1": "deny" } } });
  const host = await open(box);
  const { uri } = (await host.call("s_big", { bytes: 60_000 })).content.at(-1);
  expect((await host.read(uri)).contents[0].text).toMatch(/^x+$/);
  box.userConfig({ mcp, permission: { s_big: { "bytes=60000": "deny" } } });
  await host.reload();
  await expect(host.read(uri)).rejects.toMatchObject({ code: "denied" });
});

test("structured content passes whole only to a caller that knows the tool's output schema", async () => {
  const tools = [tool("typed", { outputSchema: { type: "object" } }), tool("untyped")];
  const reply = (value) => `"result":${JSON.stringify(value)}`;
  const small = { content: [{ type: "text", text: "x".repeat(20) }], structuredContent: { text: "x".repeat(20) } };
  const replies = { "tools/list": reply({ tools }), typed: reply(small), untyped: reply(small) };
  const send = await sender({ mcp: { s: literal({ replies }) }, tool_output: { max_bytes: 10 } });
  const call = (name, knowsOutputSchema) => send("tools/call", { name, arguments: {} }, { knowsOutputSchema });
  const known = await call("s_typed", true);
  expect([known.structuredContent, known.content[0].text]).toEqual([small.structuredContent, "x".repeat(10)]);
  for (const { structuredContent, content } of [await call("s_typed", false), await call("s_untyped", true)]) {
    expect(structuredContent).toBeUndefined();
    const json = await allPages((uri) => send("resources/read", { uri }), content.at(-1).uri);
    expect(JSON.parse(json)).toEqual(small.structuredContent);
  }
});

test("a server that is served as itself is cut only when tool_output is set", async () => {
  const call = async (config) => {
    const send = await sender({ mcp: { s: scripted() }, ...config });
    return send("tools/call", { name: "result", arguments: { result: long } }, { server: "s" });
  };
  const [whole, cut] = await Promise.all([call({}), call({ tool_output: { max_lines: 5000 } })]);
  expect(whole).toEqual(long);
  expect(cut.content[0].text).toHaveLength(51_200);
});

test("a skill's files are not cut, and the same server's other resources are", async () => {
  const reply = (value) => `"result":${JSON.stringify(value)}`;
  const capabilities = { resources: {}, extensions: { "io.modelcontextprotocol/skills": {} } };
  const skills = [
    { uri: "skill://a/SKILL.md", resources: [{ uri: "skill://a/notes.md" }] },
    { uri: "skill://b/SKILL.md", resources: "dynamic" },
  ];
  const replies = {
    initialize: reply({ protocolVersion: "2025-11-25", capabilities }),
    "skills/list": reply({ skills }),
    "resources/read": reply({ contents: [{ text: "x".repeat(20) }] }),
  };
  const send = await sender({ mcp: { s: literal({ replies }) }, tool_output: { max_bytes: 10 } });
  const read = async (path) => (await send("resources/read", { uri: `mcp:s:skill://${path}` })).contents[0].text;
  for (const path of ["a/SKILL.md", "a/notes.md", "b/any.md"]) expect(await read(path), path).toBe("x".repeat(20));
  expect(await read("a/unlisted.md")).toContain("Output cut");
});
