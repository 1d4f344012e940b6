import { expect, test } from "vitest";
import { findPlaces } from "../../src/base/places.js";
import { Host } from "../../src/host/host.js";
import { puppet } from "../gateway/bare-client.js";
import { sandbox } from "../support/sandbox.js";

test("an argument that is sent as JSON text cannot go without its Mcp-Param header", async () => {
  const box = sandbox();
  const where = { type: "object", properties: { zone: { type: "string", "x-mcp-header": "Zone" } } };
  const tools = [{ name: "go", inputSchema: { type: "object", properties: { where } } }];
  box.userConfig({ mcp: { s: puppet({ tools }) } });
  const host = await Host.open(findPlaces(box.project, box.env), { isLongLived: false });
  box.beforeRemoval(() => host.close());
  const from = { caller: { kind: "model", id: host, client: "a" }, interaction: {} };
  const call = (where, headers) =>
    host.send({ ...from, method: "tools/call", params: { name: "s_go", arguments: { where } }, headers });
  await expect(call('{"zone":"eu"}', {})).rejects.toThrow("Mcp-Param-Zone");
  expect((await call({ zone: "eu" }, { "mcp-param-zone": "eu" })).content[0].text).toContain("go");
});
