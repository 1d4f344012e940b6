import { describe, expect, test } from "vitest";
import { literalHandler } from "../../fixtures/servers/literal.js";
import { attach, startHttp } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { listen, literal } from "../support/servers.js";
import { callText, overHttp, overStdio } from "./fronts.js";

const PAID = '{"type":"text","text":"PAID"}';
const result = (value) => `"result":${JSON.stringify(value)}`;
const nested = (depth) => `${"[".repeat(depth)}${"]".repeat(depth)}`;
const entryFor = async (form, options) =>
  form === "stdio" ? literal(options) : (await listen(literalHandler(form, options))).entry;

async function boxWith(replies, form = "stdio", isModern = false) {
  const box = sandbox();
  box.userConfig({ mcp: { s: await entryFor(form, { replies, isModern }) } });
  return box;
}

describe.each([
  ["stdio", false],
  ["stdio", true],
  ["json", false],
  ["json", true],
  ["events", false],
  ["sse", false],
])("over %s (2026-07-28: %s)", (form, isModern) => {
  test("an answer that can be used is used", async () => {
    const replies = {
      null_meta: `"result":{"content":[${PAID}],"_meta":null,"isError":null,"structuredContent":null}`,
      null_error: `"result":{"content":[${PAID}]},"error":null`,
      null_method: `"result":{"content":[${PAID}]},"method":null,"params":null`,
      null_in_block: '"result":{"content":[null,{"type":"text","text":"PAID","annotations":null}]}',
      unknown_member: `"result":{"content":[${PAID}]},"took":3`,
      bare_text: '"result":{"content":"PAID"}',
      bare_block: `"result":{"content":${PAID}}`,
      bare_result: '"result":"PAID"',
      text_in_list: '"result":{"content":["PAID"]}',
      no_type: '"result":{"content":[{"text":"PAID"}]}',
    };
    const host = await open(await boxWith(replies, form, isModern));
    for (const name of Object.keys(replies))
      expect(await host.call(`s_${name}`), name).toEqual({ content: [{ type: "text", text: "PAID" }] });
  });

  test("null is absence in the opening answer and in lists", async () => {
    const opening = result({
      protocolVersion: "2025-11-25",
      supportedVersions: ["2026-07-28"],
      capabilities: { tools: { listChanged: null }, resources: null, prompts: {}, experimental: null },
      serverInfo: null,
      instructions: null,
    });
    const replies = {
      [isModern ? "server/discover" : "initialize"]: opening,
      "tools/list": result({ tools: [{ name: "a", inputSchema: null, annotations: null }], nextCursor: null }),
      "prompts/list": result({ prompts: null }),
    };
    const host = await open(await boxWith(replies, form, isModern));
    expect((await host.tools()).map(({ id }) => id)).toEqual(["s_a"]);
    expect([await host.resources(), await host.prompts()]).toEqual([[], []]);
  });
});

test("a result in none of the protocol's members is shown as its JSON", async () => {
  const box = await boxWith({ old: result({ toolResult: { paid: true } }) });
  expect(await box.run(["call", "s_old"])).toMatchObject({ code: 0, stdout: '{"toolResult":{"paid":true}}\n' });
});

test("a resource or a prompt outside its list is read", async () => {
  const host = await open(
    await boxWith({
      "resources/read": result({ contents: { text: "one", mimeType: null } }),
      "prompts/list": result({ prompts: [{ name: "p", arguments: null }] }),
      "prompts/get": result({ messages: { role: "user", content: "hello" } }),
    }),
  );
  expect(await host.read("mcp:s:a://b")).toEqual({ contents: [{ uri: "a://b", text: "one" }] });
  expect(await host.prompt("s_p")).toEqual({ messages: [{ role: "user", content: { type: "text", text: "hello" } }] });
});

test.each(["json", "events"])("an error with no id, in the reply to a call (%s), is that call's", async (form) => {
  const box = await boxWith({ pay: '"id":null,"error":{"code":-32000,"message":"Card declined"}' }, form);
  expect(await box.run(["call", "s_pay"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /^Error: s: The server answered with error -32000 while calling: Card declined\n.*\n$/,
    ),
  });
});

test("an answer that cannot be used gives one plain sentence", async () => {
  const replies = { text: '"error":"Card declined"', nan: '"result":{"content":[],"structuredContent":NaN}' };
  const host = await open(await boxWith({ ...replies, "resources/read": '"result":[]' }, "events"));
  const messageOf = (work) => work.catch(({ message }) => message);
  expect(await messageOf(host.call("s_text"))).toMatch(/error -32603 while calling: Card declined$/);
  expect(await messageOf(host.call("s_nan"))).toMatch(/^Its answer is not JSON-RPC: .*NaN/s);
  expect(await messageOf(host.read("mcp:s:a://b"))).toBe("Its answer to resources/read is not an object.");
});

describe("nesting past the limit", () => {
  const replies = {
    deep: `"result":{"structuredContent":${nested(5000)}}`,
    fine: `"result":{"structuredContent":${nested(990)}}`,
  };

  test("fails that call, and the library goes on", async () => {
    const host = await open(await boxWith(replies));
    await expect(host.call("s_deep")).rejects.toMatchObject({
      code: "limit",
      message: "Its answer is nested deeper than the limit of 1,000 levels.",
    });
    expect(JSON.stringify((await host.call("s_fine")).structuredContent)).toBe(nested(990));
  });

  test("is refused in a client's request by both gateways", async () => {
    const box = await boxWith({});
    const call = callText("s_mirror", `{"a":${nested(5000)}}`);
    for (const answer of [await overStdio(box, call), await overHttp(await startHttp(box), call)])
      expect(JSON.parse(answer)).toMatchObject({ id: 1, error: { message: expect.stringContaining("1,000 levels") } });
  });
});

describe("through the gateway", () => {
  const blocks = [
    { type: "text", text: "PAID", annotations: null },
    { type: "text", text: "loud", annotations: { priority: 7 } },
    { type: "video", data: "AAAA", mimeType: "video/mp4" },
    { type: "chart", points: [1, 2] },
    { type: "resource_link", uri: "files://receipt" },
  ];
  const replies = {
    pay: result({ content: blocks, isError: null, _meta: { progressToken: {}, kept: true } }),
    "resources/list": '"result":{"resources":[{"uri":"files://a","size":"big","annotations":{"priority":1.0}}]}',
    "resources/templates/list": result({ resourceTemplates: null }),
  };

  test.each(["legacy", "modern"])("the SDK's %s client gets all that it can take of an odd result", async (era) => {
    const { client, call } = await attach(await boxWith(replies), { era });
    expect(await call("s_pay")).toMatchObject({
      _meta: { kept: true },
      content: [
        { type: "text", text: "PAID" },
        { type: "text", text: "loud" },
        { type: "resource", resource: { blob: "AAAA", mimeType: "video/mp4" } },
        { type: "text", text: '{"type":"chart","points":[1,2]}' },
        { type: "resource_link", uri: "files://receipt", name: "files://receipt" },
      ],
    });
    expect((await client.listResources()).resources).toEqual([
      { uri: "files://a", name: "files://a", annotations: { priority: 1 } },
    ]);
  });

  test("a client of 2024-11-05 gets only the blocks that its revision has", async () => {
    const content = [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }, blocks[4]];
    const answer = await overStdio(await boxWith({ say: result({ content }) }), callText("s_say", "{}"), "2024-11-05");
    expect(JSON.parse(answer).result.content.map(({ type }) => type)).toEqual(["resource", "text"]);
  });

  test("a client's null is absence", async () => {
    const call =
      '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s_mirror","arguments":null,"_meta":null}}';
    expect(await overStdio(await boxWith({}), call)).toContain('"arguments":{}');
  });

  test("call and the library keep a block of an unknown type as it is", async () => {
    const box = await boxWith(replies);
    expect((await box.json(["call", "s_pay"])).json.content.slice(2, 4)).toEqual(blocks.slice(2, 4));
    expect((await (await open(box)).call("s_pay")).content.slice(2, 4)).toEqual(blocks.slice(2, 4));
  });
});
