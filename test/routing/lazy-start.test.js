import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { findPlaces } from "../../src/base/places.js";
import { Host } from "../../src/host/host.js";
import { LiveCatalog } from "../../src/routing/live-catalog.js";
import { scriptedWorld } from "../auth/world.js";
import { attach } from "../gateway/clients.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { listen, reference, tool } from "../support/servers.js";

const LISTS = "~/.local/share/mcpmoor/lists";
const soon = (read) => expect.poll(read, { interval: 10 });
const storedFiles = (box) => readdirSync(box.path(LISTS)).map((name) => box.path(`${LISTS}/${name}`));

/** A fixtures/servers/listing.js with one tool, prompt and resource. */
function listing(box, name, rest = {}) {
  const lists = (content) => {
    for (const [kind, items] of Object.entries(content)) box.write(`${name}/${kind}.json`, { [kind]: items });
  };
  lists({ tools: [tool("one")], prompts: [{ name: "hello" }], resources: [{ name, uri: `note://${name}` }] });
  const events = () => box.lines(`${name}/events`);
  return {
    entry: {
      type: "local",
      command: [process.execPath, join(ROOT, "fixtures/servers/listing.js"), box.path(name)],
      ...rest,
    },
    lists,
    events,
    starts: () => events().filter((event) => event === "start").length,
    reset: () => box.write(`${name}/events`, ""),
  };
}

/** What a gateway stands on, in this process, so that only the servers cost a start. */
async function open(box, settings = {}) {
  const host = await Host.open(findPlaces(box.project, box.env), { isLongLived: true, ...settings });
  const live = new LiveCatalog(host, 30_000);
  const close = () => Promise.all([live.close(), host.close()]);
  box.beforeRemoval(close);
  const problems = [];
  live.on("problem", ({ message }) => problems.push(message));
  await live.started();
  const heard = [];
  live.on("changed", (kind) => heard.push(kind));
  const caller = { kind: "model", id: {}, client: "test" };
  const send = (method, params) => host.send({ method, params, caller, interaction: {} });
  const call = async (name, args = {}) => (await send("tools/call", { name, arguments: args })).content[0].text;
  const ids = async () => (await live.currentTools()).map(({ id }) => id);
  const keys = async (kind) => (await host.offerings.gather(kind)).items.map(({ key }) => key);
  return { host, live, close, heard, problems, send, call, ids, keys };
}

/** A first start, which leaves the lists behind. */
async function fillStore(box, servers, settings) {
  const { close } = await open(box, settings);
  await soon(() => box.exists(LISTS) && storedFiles(box).filter((path) => path.endsWith("l")).length).toBe(
    servers.length,
  );
  await close();
  for (const server of servers) server.reset?.();
}

async function stored(...names) {
  const box = sandbox();
  const servers = Object.fromEntries(names.map((name) => [name, listing(box, name)]));
  const mcp = Object.fromEntries(names.map((name) => [name, servers[name].entry]));
  box.userConfig({ mcp });
  await fillStore(box, Object.values(servers));
  return { box, mcp, ...servers };
}

function makeOld(box) {
  const then = new Date(Date.now() - 25 * 3_600_000);
  for (const file of storedFiles(box)) utimesSync(file, then, then);
}

test("a second gateway shows what the first did of the reference server, without starting it", async () => {
  const box = sandbox();
  const { command } = reference("everything");
  const preload = box.write(
    "count.cjs",
    `require("node:fs").appendFileSync(${JSON.stringify(box.path("starts"))}, "x\\n")`,
  );
  box.userConfig({ mcp: { all: { type: "local", command: [command[0], "-r", preload, command[1]] } } });
  const view = async ({ client }) => ({
    instructions: client.getInstructions(),
    tools: (await client.listTools()).tools,
    prompts: (await client.listPrompts()).prompts,
    resources: (await client.listResources()).resources,
    templates: (await client.listResourceTemplates()).resourceTemplates,
  });
  const first = await attach(box);
  expect(await first.text("all_echo", { message: "hi" })).toContain("hi");
  const direct = await view(first);
  expect(Object.values(direct).map(({ length }) => length > 0)).not.toContain(false);
  await soon(() => box.exists(LISTS) && storedFiles(box).some((path) => path.endsWith("l"))).toBe(true);
  await first.client.close();

  box.write("starts", "");
  const second = await attach(box);
  expect(await view(second)).toEqual(direct);
  expect(box.lines("starts")).toHaveLength(0);
  expect(await second.text("all_echo", { message: "again" })).toContain("again");
  expect(box.lines("starts")).toHaveLength(1);
});

test("a server that was only listed is stopped, and one that was used or is eager is not", async () => {
  const box = sandbox();
  const [called, read, idle] = ["called", "read", "idle"].map((name) => listing(box, name));
  const eager = listing(box, "eager", { start: "eager" });
  box.write("idle/slow-exit", "300");
  box.userConfig({ mcp: { called: called.entry, read: read.entry, eager: eager.entry, idle: idle.entry } });
  const { call, send, ids, heard } = await open(box);
  await Promise.all([call("called_one"), send("resources/read", { uri: "note://read" })]);
  await soon(idle.events).toContain("stop");
  expect(await ids()).toContain("idle_one");

  expect(await call("idle_one"), "a call that meets the stop").toBe("one ran");
  const lifeCycle = (server) => server.events().filter((event) => !event.includes("/") && event !== "initialize");
  expect(lifeCycle(idle)).toEqual(["start", "stop", "exit", "start"]);
  expect([lifeCycle(called).at(-1), lifeCycle(read).at(-1), ...lifeCycle(eager)]).toEqual(["start", "start", "start"]);
  expect(heard).toEqual([]);
});

test("a call, a read and a prompt each start only their own server, and list it first", async () => {
  const { box, a, a_b, c, d } = await stored("a", "a_b", "c", "d");
  const { call, send } = await open(box);
  const starts = () => [a, a_b, c, d].map((server) => server.starts());
  await call("a_b_one");
  expect(starts()).toEqual([0, 1, 0, 0]);
  await send("resources/read", { uri: "note://c" });
  expect(starts()).toEqual([0, 1, 1, 0]);
  await send("prompts/get", { name: "d_hello", arguments: {} });
  expect(starts()).toEqual([0, 1, 1, 1]);
  const before = (server, method) => server.events().slice(0, server.events().indexOf(method));
  expect(before(a_b, "tools/call")).toContain("tools/list");
  expect(before(c, "resources/read")).toContain("resources/list");
  expect(before(d, "prompts/get")).toContain("prompts/list");
});

test("a prompt's id is traced to one of two servers whose names could begin it", async () => {
  const { box } = await stored("a", "a_b");
  const { offerings } = (await open(box)).host;
  expect(await offerings.promptOwners("a_b_hello", ["a", "a_b"])).toEqual(["a_b"]);
  expect(await offerings.promptOwners("a_b_new", ["a", "a_b"])).toEqual(["a", "a_b"]);
});

test("a call is judged on the fresh definition, and each difference is announced and stored", async () => {
  const { box, a } = await stored("a");
  const inputSchema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
  a.lists({ tools: [tool("one", { inputSchema }), tool("two")], prompts: [{ name: "bye" }], resources: [] });
  const { call, ids, keys, heard, close } = await open(box);
  expect([await ids(), await keys("prompts")]).toEqual([["a_one"], ["hello"]]);
  await expect(call("a_one")).rejects.toMatchObject({ code: "invalid_arguments" });
  await soon(() => heard.toSorted()).toEqual(["prompts", "resources", "tools"]);
  await close();

  const next = await open(box);
  expect([await next.ids(), await next.keys("prompts"), await next.keys("resources")]).toEqual([
    ["a_one", "a_two"],
    ["bye"],
    [],
  ]);
  expect(a.starts()).toBe(1);
});

test("rules filter a stored list, and a reload starts nothing", async () => {
  const { box, mcp, a, b } = await stored("a", "b");
  const { host, live, ids, keys, send } = await open(box);
  box.userConfig({ mcp, permission: { "a_*": "deny" } });
  await host.reloadNow();
  await live.caughtUp;
  expect([await ids(), await keys("resources")]).toEqual([["b_one"], ["note://b"]]);
  await expect(send("resources/read", { uri: "mcp:a:note://a" })).rejects.toMatchObject({ code: "denied" });
  expect([a.starts(), b.starts()]).toEqual([0, 0]);
});

test("a project's stored list needs approval, and is held to the lock file", async () => {
  const box = sandbox();
  const a = listing(box, "a");
  a.lists({ tools: [tool("one"), tool("two")] });
  box.projectConfig({ mcp: { a: a.entry } });
  await fillStore(box, [a], { trust: true });
  const unapproved = await open(box);
  expect([await unapproved.ids(), await unapproved.keys("prompts")]).toEqual([[], []]);

  box.write("mcp.lock.json", { version: 1, servers: { a: { tools: { one: { inputSchema: { type: "object" } } } } } });
  const { ids, call } = await open(box, { trust: true });
  expect([await ids(), a.starts()]).toEqual([["a_one"], 0]);
  a.lists({ tools: [tool("one", { description: "Changed." })] });
  await expect(call("a_one")).rejects.toMatchObject({ code: "locked" });
});

test("an old list is offered while its server lists again, and the server is then stopped", async () => {
  const { box, a } = await stored("a");
  makeOld(box);
  a.lists({ tools: [tool("two")] });
  const { live, ids, heard } = await open(box);
  expect(live.tools.map(({ id }) => id)).toEqual(["a_one"]);
  await soon(a.events).toContain("exit");
  await sleep(300);
  expect([await ids(), heard, a.starts()]).toEqual([["a_two"], ["tools"], 1]);
});

test("a server that fails to renew its list is reported, and tried again", async () => {
  const { box, a } = await stored("a");
  makeOld(box);
  box.write("a/broken", "");
  const { ids, problems } = await open(box);
  await soon(a.starts).toBeGreaterThan(1);
  expect(problems).toEqual([expect.stringContaining("code 1")]);
  expect(await ids()).toEqual(["a_one"]);
});

test("a secret that a server repeats in a list stays off the disk", async () => {
  const box = sandbox();
  box.env.KEY = "made-up-4711";
  const [a, b] = [listing(box, "a", { environment: { API_KEY: "{env:KEY}" } }), listing(box, "b")];
  a.lists({ resources: [{ name: "home", uri: "db://me:$API_KEY@host" }] });
  box.userConfig({ mcp: { a: a.entry, b: b.entry } });
  const { keys, close } = await open(box);
  expect(await keys("resources")).toContain("db://me:made-up-4711@host");
  await soon(() => box.exists(LISTS)).toBe(true);
  await close();
  expect(storedFiles(box).map(box.read)).toEqual([expect.stringContaining("note://b")]);
});

/** A server that lists one tool, named after the account in its `x-account` header. */
function accountServer(cacheScope) {
  return async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const capabilities = { tools: {} };
    const result = {
      ...(cacheScope
        ? { "server/discover": { supportedVersions: ["2026-07-28"], capabilities } }
        : { initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "s", version: "1" } } }),
      "tools/list": { tools: [tool(request.headers["x-account"])], cacheScope },
    }[method];
    const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  };
}

test("an older server's list does not outlast the account that a header helper gave", async () => {
  const box = sandbox();
  const { entry } = await listen(accountServer());
  box.userConfig({ mcp: { web: { ...entry, headersHelper: `cat ${box.path("headers")}` } } });
  for (const account of ["ann", "bob"]) {
    box.write("headers", { "x-account": account });
    const { ids, close } = await open(box);
    expect(await ids()).toEqual([`web_${account}`]);
    await close();
  }
});

test("a server that is given its client's roots is asked by every gateway", async () => {
  const box = sandbox();
  const a = listing(box, "a", { roots: "client" });
  box.userConfig({ mcp: { a: a.entry } });
  await (await open(box)).close();
  a.lists({ resources: [{ name: "plan", uri: "note://other-root" }] });
  expect(await (await open(box)).keys("resources")).toEqual(["note://other-root"]);
});

test("a look-up sends no request and runs no header helper", async () => {
  const box = sandbox();
  const { entry, requests } = await listen(accountServer("public"));
  const headersHelper = `echo x >> ${box.path("runs")} && cat ${box.write("headers", { "x-account": "add" })}`;
  box.userConfig({ mcp: { web: { ...entry, headersHelper } } });
  await fillStore(box, [{}]);
  const before = [requests.length, box.lines("runs").length];
  expect(before).not.toContain(0);
  expect(await (await open(box)).ids()).toContain("web_add");
  expect([requests.length, box.lines("runs").length]).toEqual(before);
});

test("a list is offered only under the login that it came from", async () => {
  const { box, logIn, server } = await scriptedWorld();
  await logIn();
  await fillStore(box, [{}]);
  const sent = server.requests.length;
  const { ids, live } = await open(box);
  expect([await ids(), server.requests.length]).toEqual([expect.arrayContaining(["app_whoami"]), sent]);

  await box.run(["logout", "app"]);
  await soon(() => live.states[0].status).toBe("needs_auth");
  expect(await (await open(box)).ids()).toEqual([]);
});

test("a tool in use is known without waiting, until its rules or its connection change", async () => {
  const { box, mcp } = await stored("a");
  const { host, live } = await open(box);
  const { tools, servers } = host;
  const known = () => [tools.known("a_one")?.id, tools.knownOwn("a", "one")?.id];
  const find = async () => {
    await live.currentTools();
    await Promise.all([tools.find("a_one"), tools.findOwn("a", "one")]);
    return known();
  };
  expect(known()).toEqual([undefined, undefined]);
  await soon(find).toEqual(["a_one", "a_one"]);
  box.userConfig({ mcp, permission: { a_one: "ask" } });
  await host.reloadNow();
  expect(known()).toEqual([undefined, undefined]);
  await soon(find).toEqual(["a_one", "a_one"]);
  expect(tools.known("a_one").verdict.action).toBe("ask");
  await servers.use("a", (connection) => connection.close());
  expect(known()).toEqual([undefined, undefined]);
});

test("an unknown own name gets a hint in own names", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { a: listing(box, "a").entry } });
  await expect((await open(box)).host.tools.findOwn("a", "onee")).rejects.toMatchObject({
    message: "There is no tool onee.",
    hint: "Did you mean one?",
  });
});
