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

test("two servers with one page address get an address each, and the page that is open gets its calls", async () => {
  const { result, request, data } = await bareClient({ mcp: { a: clock("a"), b: clock("b") } }, { capabilities: APPS });
  const { _meta } = (await result("tools/list")).tools.find(({ name }) => name === "b_show");
  const uri = "ui://mcpmoor/b/clock/page.html";
  expect(_meta).toEqual({ ui: { resourceUri: uri }, "ui/resourceUri": uri });
  expect((await request("tools/call", { name: "tick" })).error.message).toContain("More than one app");
  expect((await result("resources/read", { uri })).contents).toEqual([{ uri, text: `b has ${PAGE}` }]);
  expect(await data("tick")).toEqual(["b", "tick"]);
});

test("a denied tool is denied to a page too", async () => {
  const { request } = await bareClient(
    { mcp: { a: clock("a") }, permission: { a_tick: "deny" } },
    { capabilities: APPS },
  );
  await request("tools/list");
  expect((await request("tools/call", { name: "tick" })).error.code).toBe(-32602);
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
  expect((await search.data("search_tools", { query: "tick" })).tools).toEqual([]);
  expect(await search.result("tools/call", { name: "call_tool", arguments: { name: "a_tick" } })).toMatchObject({
    isError: true,
  });
  expect((await host.tools()).map(({ id }) => id)).not.toContain("a_tick");
  await expect(host.call("a_tick")).rejects.toMatchObject({ code: "unknown_name" });
});
