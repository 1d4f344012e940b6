import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { registryAddress } from "../../src/registry/address.js";
import { placesOf } from "../config/support.js";
import { edit } from "../move/support.js";
import { hasMountNamespace, managedSandbox } from "../permission/managed.js";
import { sandbox } from "../support/sandbox.js";
import { listing, OWN_CONFIG, standIn, withRegistry } from "./support.js";

const found = async (box, ...words) => (await edit(box, ["search", ...words])).json.servers.map(({ name }) => name);

test("search gives the presets, then the latest version of each listing, from every page", async () => {
  const { box } = await withRegistry(
    [
      listing("com.example/sqlite"),
      listing("com.example/sqlite", { version: "2.0.0" }),
      listing("com.example/weather"),
      listing("com.example/old-sqlite", { status: "deprecated" }),
    ],
    { pageSize: 1 },
  );
  expect((await edit(box, ["search", "SQLite"])).json.servers).toMatchObject([
    { name: "sqlite", source: "preset" },
    { name: "com.example/sqlite", description: "A server", version: "2.0.0", status: "active" },
    { name: "com.example/old-sqlite", status: "deprecated" },
  ]);
});

test("every word must be in the name or the description", async () => {
  const { box } = await withRegistry([
    listing("com.example/weather", { description: "Forecasts by city" }),
    listing("com.example/weather-history"),
  ]);
  expect(await found(box, "forecast", "weather")).toEqual(["com.example/weather"]);
});

test("a deleted server, and a row whose name is not one, are left out", async () => {
  const names = ["--force/weather", "com.example/weather; rm", "com.example/weather"];
  const { box } = await withRegistry([
    listing("com.spam/weather", { status: "deleted" }),
    ...names.map((name) => listing(name)),
  ]);
  expect(await found(box, "weather")).toEqual(["com.example/weather"]);
});

test("a word stays one value of the query", async () => {
  const { box, registry } = await withRegistry([]);
  await found(box, "a&limit=1#b");
  expect(registry.requests).toEqual(["/v0.1/servers?search=a%26limit%3D1%23b&version=latest&limit=100"]);
});

test("a listing's controls are printed as text", async () => {
  const { box } = await withRegistry([
    listing("com.example/weather", { description: "a\x1b[2J\nforged", version: "1\x1b]0;x\x07" }),
  ]);
  expect((await box.run(["search", "weather"])).stdout).toBe(
    "com.example/weather  1\\x1b]0;x\\x07\n  a\\x1b[2J\\nforged\n",
  );
});

test("a search stops after ten pages, and says so", async () => {
  const many = Array.from({ length: 12 }, (_, at) => listing(`com.example/weather${at}`));
  const { box } = await withRegistry(many, { pageSize: 1 });
  const { json, stderr } = await edit(box, ["search", "weather"]);
  expect(json.servers).toHaveLength(10);
  expect(stderr).toContain("more matches");
});

test("a project cannot choose the registry", async () => {
  const { box } = await withRegistry([listing("com.example/weather")]);
  const theirs = await standIn([listing("com.project/weather")]);
  box.write("mcpmoor.json", { registry: theirs.url });
  for (const flags of [[], ["--trust"], ["--config", "mcpmoor.json"]])
    expect(await found(box, "weather", ...flags)).toEqual(["com.example/weather"]);
  expect(theirs.requests).toEqual([]);
});

test.each(["127.0.0.1:9", "http://user:made-up@127.0.0.1:9", 7])("the registry %j is refused", async (registry) => {
  const box = sandbox();
  box.write(OWN_CONFIG, { registry });
  await expect(registryAddress(placesOf(box))).rejects.toThrow(/^"registry" in ~\S+ must be an https/);
});

test.skipIf(!hasMountNamespace)("an administrator's registry wins over the user's", async () => {
  const [own, managed] = [await standIn([]), await standIn([listing("com.example/weather")])];
  const box = managedSandbox({ registry: managed.url });
  box.write(OWN_CONFIG, { registry: own.url });
  expect([(await box.json(["search", "weather"])).json.servers.length, own.requests]).toEqual([1, []]);
});

test("a broken config of the user's does not fall back to the default registry", async () => {
  const box = sandbox();
  box.write(OWN_CONFIG, '{"registry": "http://127.0.0.1:9"');
  await expect(registryAddress(placesOf(box))).rejects.toThrow("mcpmoor.json:1");
});

test("when the registry is down, matching presets are still shown", async () => {
  const { box, registry } = await withRegistry([]);
  await registry.close();
  const { code, json } = await edit(box, ["search", "sqlite"]);
  expect([code, json.servers[0].name, json.unavailable.code]).toEqual([0, "sqlite", "unreachable"]);
});

test.each([
  ["an error", (response) => response.writeHead(500).end(), "HTTP 500"],
  ["a web page", (response) => response.end("<html>"), "did not answer as an MCP registry"],
  ["too much", (response) => response.end(Buffer.alloc(9 << 20, 32)), "limit of 8 MB"],
  ["nothing", () => {}, "did not answer in", ["--timeout", "50"]],
])("a registry that answers with %s fails the search", async (_, respond, message, flags = []) => {
  const box = sandbox();
  const http = createServer((_request, response) => respond(response));
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  box.write(OWN_CONFIG, { registry: `http://127.0.0.1:${http.address().port}` });
  const { code, json } = await edit(box, ["search", "weather", ...flags]);
  expect([code, json.error.message]).toEqual([3, expect.stringContaining(message)]);
});
