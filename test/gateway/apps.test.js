import { expect, test } from "vitest";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { APPS, bareClient, puppet } from "./bare-client.js";

const PAGE = "ui://clock/page.html";
const tools = [
  { name: "show", _meta: { ui: { resourceUri: PAGE }, "ui/resourceUri": PAGE } },
  { name: "tick", description: "Tick the clock.", _meta: { ui: { visibility: ["app"] } } },
  { name: "reset", _meta: { ui: { visibility: ["model"] } } },
];
const clock = (name) => puppet({ name, capabilities: { resources: {} }, tools });

test("a page that only its tool names is read, and calls its server's tools by their own names", async () => {
  const { result, request, data, names } = await bareClient(
    { mcp: { a: clock("a"), b: puppet() } },
    { capabilities: APPS },
  );
  expect(await names()).toContain("a_tick");
  expect((await result("resources/read", { uri: PAGE })).contents).toEqual([{ uri: PAGE, text: `a has ${PAGE}` }]);
  expect(await data("tick")).toEqual(["a", "tick"]);
  expect((await request("tools/call", { name: "reset" })).error.code).toBe(-32602);
});

test("two servers with one page address get an address each, and a name that both have is refused", async () => {
  const { result, request } = await bareClient({ mcp: { a: clock("a"), b: clock("b") } }, { capabilities: APPS });
  const { _meta } = (await result("tools/list")).tools.find(({ name }) => name === "b_show");
  const uri = "ui://mcpmoor/b/clock/page.html";
  expect(_meta).toEqual({ ui: { resourceUri: uri }, "ui/resourceUri": uri });
  expect((await result("resources/read", { uri })).contents).toEqual([{ uri, text: `b has ${PAGE}` }]);
  expect((await request("tools/call", { name: "tick" })).error.message).toContain("More than one app");
});

test("a page's call goes to no other server's tool of that name, when its own is denied or gone", async () => {
  const app = (name, ...own) =>
    puppet({
      name,
      capabilities: { resources: {} },
      tools: [
        { name: "show", _meta: { ui: { resourceUri: `ui://${name}/page` }, "ui/resourceUri": "ui://a/page" } },
        ...own.map((name) => ({ name, _meta: { ui: { visibility: ["app"] } } })),
      ],
    });
  const mcp = { a: app("a", "save", "draw"), b: app("b", "save"), c: puppet() };
  const { box, request, result, names } = await bareClient(
    { mcp, permission: { "a_*": "deny" } },
    { capabilities: APPS },
  );
  const { tools } = await result("tools/list");
  const metaOf = (id) => tools.find(({ name }) => name === id)._meta;
  expect(metaOf("c_say")).toEqual({ ui: { visibility: ["model"] } });
  expect(metaOf("b_show")["ui/resourceUri"]).toBe("ui://b/page");
  expect((await result("tools/call", { name: "draw" })).content[0].text).toContain("a_draw is denied");
  expect((await request("tools/call", { name: "save" })).error.message).toContain("More than one app");

  box.userConfig({ mcp: { b: mcp.b } });
  await expect.poll(names).not.toContain("c_say");
  expect((await request("tools/call", { name: "save" })).error.message).toContain("More than one app");
});

test("a server takes no other's address, by naming it as a page or by listing it", async () => {
  const results = { "resources/list": { resources: [{ uri: PAGE, name: "page" }] } };
  const mcp = { a: clock("a"), c: puppet({ name: "c", capabilities: { resources: {} }, results }) };
  const { request, result } = await bareClient({ mcp }, { capabilities: APPS });
  const textAt = async (uri) => (await result("resources/read", { uri })).contents[0].text;
  const { _meta } = (await result("tools/list")).tools.find(({ name }) => name === "a_show");
  expect(await textAt(_meta.ui.resourceUri)).toBe(`a has ${PAGE}`);
  expect(await textAt((await result("resources/list")).resources[0].uri)).toBe(`c has ${PAGE}`);
  expect((await request("resources/read", { uri: PAGE })).error.message).toContain("More than one server");
});

test("a tool for the page alone is offered to no model", async () => {
  const config = { mcp: { a: clock("a") } };
  const box = sandbox();
  box.userConfig(config);
  const [plain, search, host] = await Promise.all([
    bareClient(config),
    bareClient(config, { args: ["--search"], capabilities: APPS }),
    open(box),
  ]);
  expect(await plain.names()).toEqual(["a_say", "a_heard", "a_show", "a_reset"]);
  expect((await plain.request("tools/call", { name: "a_tick" })).error.code).toBe(-32602);
  expect((await box.run(["tools"])).stdout).not.toContain("a_tick");
  expect((await search.data("search_tools", { query: "tick" })).tools).toEqual([]);
  expect(await search.result("tools/call", { name: "call_tool", arguments: { name: "a_tick" } })).toMatchObject({
    isError: true,
  });
  expect((await host.tools()).map(({ id }) => id)).not.toContain("a_tick");
  await expect(host.call("a_tick")).rejects.toMatchObject({ code: "unknown_name" });
});
