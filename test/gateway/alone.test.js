import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { literal, reference, scripted, sdkStdio } from "../support/servers.js";
import { bareClient, puppet } from "./bare-client.js";

const alone = (config, options) => bareClient(config, { args: ["s"], ...options });

test("a server that is served alone has its own info, instructions, capabilities and names", async () => {
  const s = puppet({
    capabilities: { prompts: {} },
    tools: [{ name: "a.b" }],
    results: { "prompts/list": { prompts: [{ name: "p.q" }] } },
  });
  const { greeting, names, data, result, request } = await alone({ mcp: { s, other: scripted() } });
  expect(greeting.result).toEqual({
    protocolVersion: "2025-11-25",
    serverInfo: { name: "puppet", version: "2.0", title: "A puppet" },
    capabilities: { tools: { listChanged: true }, prompts: { listChanged: true } },
    instructions: "Pull the strings.",
  });
  expect(await names()).toEqual(["say", "heard", "a.b"]);
  expect(await data("a.b")).toEqual(["puppet", "a.b"]);
  expect(await result("prompts/list")).toEqual({ prompts: [{ name: "p.q" }] });
  expect((await request("resources/list")).error.code).toBe(-32601);
  expect((await request("resources/subscribe", { uri: "a://b" })).error.code).toBe(-32601);
  expect((await request("logging/setLevel", { level: "info" })).error.code).toBe(-32601);
  const completion = { ref: { type: "ref/prompt", name: "p.q" }, argument: { name: "a", value: "" } };
  expect((await request("completion/complete", completion)).error.message).toBe("No completion/complete here");
  expect((await request("tools/call", { name: "other_echo" })).error.code).toBe(-32602);
});

test("it is asked for its client's revision, and gets the client's answer with nothing added", async () => {
  const answers = { "elicitation/create": { action: "accept", content: {} } };
  const options = { revision: "2025-06-18", capabilities: { elicitation: {} }, answers };
  const { data } = await alone({ mcp: { s: puppet() } }, options);
  const requestedSchema = { type: "object", properties: { copies: { type: "integer", default: 2 } } };
  const question = { id: "q", method: "elicitation/create", params: { message: "How many?", requestedSchema } };
  expect(await data("say", { messages: [question] })).toEqual([answers["elicitation/create"]]);
  expect((await data("heard"))[0]).toMatchObject({ method: "initialize", params: { protocolVersion: "2025-06-18" } });
});

test.each(["both", "modern-only"])(
  "an older client can use a %s server, which other commands still reach under 2026-07-28",
  async (era) => {
    const { box, data } = await alone({ mcp: { s: sdkStdio(era) } });
    expect(await data("add", { a: 1, b: 2 })).toBe(3);
    expect((await box.run(["list", "--json"])).stdout).toContain("2026-07-28");
  },
);

test("its arguments and its errors pass as they are", async () => {
  const inputSchema = { type: "object", properties: { n: { type: "integer" } }, required: ["n", "m"] };
  const replies = {
    "tools/list": `"result":${JSON.stringify({ tools: ["mirror", "refuse"].map((name) => ({ name, inputSchema })) })}`,
    refuse: '"error":{"code":-32602,"message":"No.","data":{"field":"m"}}',
  };
  const { request, result } = await alone({ mcp: { s: literal({ replies }) } });
  const { structuredContent } = await result("tools/call", { name: "mirror", arguments: { n: "5" } });
  expect(structuredContent.params.arguments).toEqual({ n: "5" });
  const { error } = await request("tools/call", { name: "refuse" });
  expect(error).toEqual({ code: -32602, message: "No.", data: { field: "m" } });
});

test("its rules go by ids, and hold for arguments that are sent unchanged", async () => {
  const config = (box) => ({
    mcp: { s: reference("filesystem", box.project) },
    permission: { s_write_file: "deny", "s_read_*": { "**/.env": "deny" } },
  });
  const { box, names, result } = await alone(config);
  const [secret, plain] = [box.write(".env", "KEY=1"), box.write("a.txt", "plain")];
  const textOf = async (name, args) => (await result("tools/call", { name, arguments: args })).content[0].text;
  expect(await names()).not.toContain("write_file");
  expect(await textOf("write_file", { path: plain, content: "" })).toContain("s_write_file is denied");
  expect(await textOf("read_multiple_files", { paths: JSON.stringify([secret]) })).toContain("is denied");
  expect(await textOf("read_text_file", { path: plain })).toBe("plain");
});

test("a server that cannot start fails the handshake with its reason", async () => {
  const { greeting } = await alone({ mcp: { s: scripted({ exitCode: 3, stderr: "Error: no database" }) } });
  expect(greeting.error.message).toContain("Exited with code 3");
});

test.each([
  [["serve", "gone"], "There is no server"],
  [["serve", "s", "--search"], "takes no name"],
])("mcp %j is a usage error", async (args, words) => {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted() } });
  expect(await box.run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});
