import { expect, test } from "vitest";
import { connect } from "../support/rpc.js";
import { BIN, sandbox } from "../support/sandbox.js";
import { literal } from "../support/servers.js";

/** `String` throws for it. */
const ODD = { toString: 0 };
const RESULTS = {
  "tools/list": {
    tools: [{ name: "odd", inputSchema: { type: "object", properties: { a: { enum: [ODD, [ODD]] } } } }].concat({
      name: "needy",
      inputSchema: { type: "object", required: [ODD] },
    }),
  },
  odd: {
    content: [
      { type: ODD },
      { type: "\ud83d" },
      { type: "resource_link", uri: ODD, name: ODD },
      { type: "resource", resource: { uri: ODD, text: "a" } },
      { type: "text", text: "paid" },
    ],
    isError: ODD,
  },
  "resources/list": { resources: [{ uri: "x://a", name: ODD, description: ODD }] },
  "resources/templates/list": { resourceTemplates: [] },
  "resources/read": { contents: [{ uri: ODD, text: "read" }] },
  "prompts/list": { prompts: [{ name: "p", description: ODD, arguments: [{ name: ODD }] }] },
  "prompts/get": { messages: [ODD, "user"].map((role) => ({ role, content: { type: "text", text: "said" } })) },
};

function oddBox() {
  const box = sandbox();
  const replies = Object.entries(RESULTS).map(([key, result]) => [key, `"result":${JSON.stringify(result)}`]);
  box.userConfig({ mcp: { s: literal({ replies: Object.fromEntries(replies) }) } });
  return box;
}

async function gatewayIn(box) {
  const gateway = await connect({ argv: [process.execPath, BIN, "serve"], cwd: box.project, env: box.env });
  box.beforeRemoval(gateway.close);
  return gateway;
}

test("a value that has no text costs the gateway's client no list and no result", async () => {
  const { request } = await gatewayIn(oddBox());
  const resultOf = async (method, params) => (await request(method, params)).result;
  expect((await resultOf("tools/list", {})).tools).toHaveLength(2);
  expect((await resultOf("tools/call", { name: "s_odd" })).content).toContainEqual({ type: "text", text: "paid" });
  expect((await resultOf("resources/read", { uri: "mcp:s:x://a" })).contents).toHaveLength(1);
  expect((await resultOf("prompts/get", { name: "s_p" })).messages).toHaveLength(2);
});

test.each([
  [["call", "s_odd"], "paid"],
  [["resources"], "x://a"],
  [["prompts"], "s_p"],
])("a value that has no text does not stop mcp %j", async (args, shown) => {
  expect((await oddBox().run(args)).all).toContain(shown);
});

test("bad params get one plain sentence", async () => {
  const { request } = await gatewayIn(sandbox());
  const resources = ["read", "subscribe", "unsubscribe", "list", "templates/list"].map((verb) => `resources/${verb}`);
  const others = ["tools/list", "prompts/list", "prompts/get", "completion/complete", "logging/setLevel", "initialize"];
  for (const method of [...resources, ...others]) {
    expect((await request(method, { cursor: 1 })).error).toEqual({
      code: -32602,
      message: expect.stringMatching(new RegExp(`^${method} needs [^\\n{]+\\.$`)),
    });
  }
});
