import { describe, expect, test } from "vitest";
import { RisingProgress } from "../../src/connect/progress.js";
import { literal } from "../support/servers.js";
import { APPS, bareClient, puppet } from "./bare-client.js";

const MODERN = "2026-07-28";
const FORM = { message: "Who?", requestedSchema: { type: "object", properties: {} } };
const log = (level) => ({ method: "notifications/message", params: { level, data: level } });

describe("a tool's definition", () => {
  const outputSchema = { type: "object", properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { type: "string" } } };
  const tools = [
    { name: "typed", outputSchema, execution: { taskSupport: "required" }, _meta: { "example.com/a": 1 } },
    { name: "list", outputSchema: { type: "array" } },
    { name: "broken", outputSchema: { type: "object", properties: { a: { $ref: "#/$defs/gone" } } } },
  ];
  const listed = async (options) =>
    (await (await bareClient({ mcp: { s: puppet({ tools }) } }, options)).result("tools/list")).tools.slice(2);

  test("keeps its output schema, execution and _meta, but for a schema that would cost a client the list", async () => {
    const [typed, list, broken] = await listed({ capabilities: { tasks: {} } });
    expect(typed).toEqual({ ...tools[0], name: "s_typed", inputSchema: { type: "object" } });
    expect([list.outputSchema, broken.outputSchema]).toEqual([undefined, undefined]);
  });

  test("does not require a task of a client that has none", async () => {
    expect((await listed())[0].execution).toEqual({ taskSupport: "optional" });
  });
});

test("an older server is told the client's capabilities, log level and _meta", async () => {
  const capabilities = { sampling: {}, experimental: { a: {} }, ...APPS };
  const s = puppet({ capabilities: { logging: {} } }, { protocol: "legacy" });
  const { data, result, heard } = await bareClient({ mcp: { s } }, { capabilities });
  await result("logging/setLevel", { level: "warning" });
  await data("s_say", { messages: [log("info"), log("error")] });
  const messages = await data("s_heard", {}, { traceparent: "00-a-b-01", "example.com/tenant": "t" });
  const paramsOf = (method) => messages.findLast((message) => message.method === method).params;
  expect(paramsOf("initialize").capabilities).toEqual(capabilities);
  expect(paramsOf("logging/setLevel")).toEqual({ level: "warning" });
  expect(paramsOf("tools/call")._meta).toMatchObject({ traceparent: "00-a-b-01", "example.com/tenant": "t" });
  expect(heard("notifications/message")).toEqual([log("error").params]);
});

test("a 2026-07-28 server is told them in each request, under our own name", async () => {
  const { result } = await bareClient(
    { mcp: { s: literal({ isModern: true }) } },
    { revision: MODERN, capabilities: APPS },
  );
  const _meta = {
    "io.modelcontextprotocol/logLevel": "error",
    "io.modelcontextprotocol/clientInfo": { name: "c", version: "1" },
  };
  expect((await result("tools/call", { name: "s_mirror", _meta })).structuredContent.params._meta).toMatchObject({
    "io.modelcontextprotocol/clientCapabilities": APPS,
    "io.modelcontextprotocol/clientInfo": { name: "mcpmoor" },
    "io.modelcontextprotocol/logLevel": "error",
  });
});

test("a question names its server, and is withdrawn when the server withdraws it", async () => {
  const { data, received } = await bareClient({ mcp: { s: puppet() } }, { capabilities: { elicitation: {} } });
  const messages = [
    { id: "q", method: "elicitation/create", params: FORM },
    { method: "notifications/cancelled", params: { requestId: "q" } },
    { id: "wait", method: "ping" },
  ];
  expect(await data("s_say", { messages })).toEqual(["withdrawn", {}]);
  const [question, withdrawal] = received.filter(({ method }) => !method.endsWith("list_changed"));
  expect(question.params.message).toBe("[s] Who?");
  expect(withdrawal).toMatchObject({ method: "notifications/cancelled", params: { requestId: question.id } });
  expect((await data("s_heard")).filter(({ id }) => id === "q")).toEqual([]);
});

describe("an older server", () => {
  const sample = { role: "assistant", model: "m", content: { type: "text", text: "Hi" } };
  const roots = { roots: [{ uri: "file:///from/client" }] };
  const client = {
    capabilities: { sampling: {}, roots: { listChanged: true } },
    answers: { "sampling/createMessage": sample, "roots/list": roots },
  };
  const ask = (method) => ({ messages: [{ id: 1, method, params: {} }] });

  test("gets the client's samples, and its roots only with that setting", async () => {
    const mcp = { theirs: puppet({}, { roots: "client" }), ours: puppet({}, { roots: true }), none: puppet() };
    const { data } = await bareClient({ mcp }, client);
    expect(await data("none_say", ask("sampling/createMessage"))).toEqual([sample]);
    expect(await data("theirs_say", ask("roots/list"))).toEqual([roots]);
    expect(await data("ours_say", ask("roots/list"))).toMatchObject([{ roots: [{ name: "project" }] }]);
    expect(await data("none_say", ask("roots/list"))).toMatchObject([{ code: -32601 }]);
  });

  test("hears that the client's roots have changed, and the rules read paths from the new ones", async () => {
    const answers = { ...client.answers };
    const config = {
      mcp: { s: puppet({}, { roots: "client" }) },
      permission: { s_heard: { "path=**/vault/*": "deny" } },
    };
    const { box, data, send, result } = await bareClient(config, { ...client, answers });
    await data("s_heard", { path: "key" });
    box.write("~/vault/key", "");
    answers["roots/list"] = { roots: [{ uri: `file://${box.path("~/vault")}` }] };
    send({ method: "notifications/roots/list_changed" });
    const { content } = await result("tools/call", { name: "s_heard", arguments: { path: "key" } });
    expect(content[0].text).toContain("is denied");
    expect(await data("s_say", { messages: [] })).toEqual([]);
    box.userConfig({ mcp: config.mcp });
    await expect
      .poll(async () => JSON.stringify(await result("tools/call", { name: "s_heard" })))
      .toContain("notifications/roots/list_changed");
  });
});

describe("a resource", () => {
  const resources = { capabilities: { resources: { subscribe: true } } };
  const updated = (uri) => ({ method: "notifications/resources/updated", params: { uri } });
  const config = { mcp: { a: puppet(resources) }, permission: { read: { "mcp:a:x://dir/private": "deny" } } };
  const messages = ["x://dir/private", "x://directory", "x://dir/file"].map(updated);

  test.each(["2025-11-25", MODERN])("sends a %s client the updates within it that it may read", async (revision) => {
    const { data, request, heard } = await bareClient(config, { revision });
    if (revision === MODERN) {
      request("subscriptions/listen", {
        notifications: { resourceSubscriptions: ["mcp:a:x://dir", "mcp:a:x://dir/private"] },
      });
      await expect
        .poll(() => heard("notifications/subscriptions/acknowledged")[0]?.notifications)
        .toEqual({ resourceSubscriptions: ["mcp:a:x://dir"] });
    } else await request("resources/subscribe", { uri: "mcp:a:x://dir" });
    await data("a_say", { messages });
    await expect
      .poll(() => heard("notifications/resources/updated").map(({ uri }) => uri))
      .toEqual(["mcp:a:x://dir/file"]);
  });

  test("that is read by its server's name comes back under an address that can be read", async () => {
    const { result } = await bareClient(config);
    expect((await result("resources/read", { uri: "mcp:a:x://b" })).contents).toEqual([
      { uri: "mcp:a:x://b", text: "puppet has x://b" },
    ]);
  });
});

test("a client of 2024-11-05 gets blocks that it knows, and whole characters", async () => {
  const content =
    '[{"type":"audio","data":"UklGRg==","mimeType":"audio/wav"},{"type":"text","text":"a\\ud83d \\\\ud83d \\ud83d\\ude00"}]';
  const s = literal({ replies: { odd: `"result":{"content":${content}}` } });
  const { result } = await bareClient({ mcp: { s } }, { revision: "2024-11-05" });
  expect((await result("tools/call", { name: "s_odd" })).content).toEqual([
    { type: "resource", resource: { uri: "attachment:audio", mimeType: "audio/wav", blob: "UklGRg==" } },
    { type: "text", text: "a\ufffd \\ud83d 😀" },
  ]);
});

test("progress rises over a call's rounds", async () => {
  const round = (progress) => ({
    jsonrpc: "2.0",
    method: "notifications/progress",
    params: { progressToken: 1, progress },
  });
  const script = `
    const say = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      if (method === "tools/call") ${JSON.stringify([1, 2].map(round))}.forEach(say);
      const again = method === "tools/call" && !params.requestState && { resultType: "input_required", requestState: "a" };
      const tools = [{ name: "t", inputSchema: {} }];
      say({ id, result: again || { supportedVersions: ["${MODERN}"], capabilities: { tools: {} }, tools, content: [] } });
    });`;
  const { result, heard } = await bareClient({
    mcp: { s: { type: "local", command: [process.execPath, "-e", script] } },
  });
  await result("tools/call", { name: "s_t", _meta: { progressToken: "p" } });
  expect(heard("notifications/progress").map(({ progress }) => progress)).toEqual([1, 2, 3, 4]);
});

test.each([
  [
    [
      [0, 1],
      [0, 1],
    ],
    [0, 1, 2, 3],
  ],
  [
    [
      [1, 2],
      [3, 4],
    ],
    [1, 2, 3, 4],
  ],
  [[[1, 1]], [1, 1]],
])("rounds of progress %j become %j", (rounds, expected) => {
  const rising = new RisingProgress();
  const shown = rounds.flatMap((round) => {
    rising.restart();
    return round.map((progress) => rising.next({ progress }).progress);
  });
  expect(shown).toEqual(expected);
});
