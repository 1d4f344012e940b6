import { describe, expect, test } from "vitest";
import { modernHandler, scriptedHandler, statelessHandler } from "../../fixtures/servers/http.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { listen, literal } from "../support/servers.js";

const json = (response, status, body) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", ...body }));

function boxWith(entry) {
  const box = sandbox();
  box.userConfig({ mcp: { s: entry } });
  return box;
}

const stateOf = async (entry) => (await boxWith(entry).json(["list"])).json.servers[0];

describe("capabilities", () => {
  test.each([
    ["2024-11-05", {}],
    ["2025-03-26", {}],
    ["2025-06-18", { elicitation: {} }],
    ["2025-11-25", { elicitation: { form: {}, url: {} } }],
  ])("those sent for %s are the ones that it defines", async (protocol, capabilities) => {
    const handler = scriptedHandler();
    await (await open(boxWith({ ...(await listen(handler)).entry, protocol }))).tools();
    expect(handler.state.seen[0].params.capabilities).toEqual(capabilities);
  });

  test.each([200, 400, 500])("after a refusal with HTTP %d, the least are tried once", async (status) => {
    const error = { code: -32603, message: 'Unrecognized field "elicitation"' };
    const refusing = async (isRefused) => {
      const sent = [];
      const intercept = (_, response, { id, method, params } = {}) =>
        method === "initialize" &&
        sent.push(params.capabilities) &&
        isRefused(params.capabilities) &&
        json(response, status, { id, error });
      const { entry } = await listen(scriptedHandler({ intercept }));
      return { ...(await stateOf(entry)), sent };
    };
    const [strict, broken] = await Promise.all([refusing(({ elicitation }) => elicitation), refusing(() => true)]);
    expect([strict.status, strict.sent.length, strict.sent[1]]).toEqual(["connected", 2, {}]);
    expect([broken.error.message, broken.sent.length]).toEqual([expect.stringContaining(error.message), 2]);
  });

  test("a refusal that names the server's revisions is followed by one of them", async () => {
    const error = { code: -32602, message: "Unsupported protocol version", data: { supported: ["2024-11-05"] } };
    const intercept = (_, response, { id, method, params } = {}) =>
      method === "initialize" && params.protocolVersion !== "2024-11-05" && json(response, 200, { id, error });
    const { entry } = await listen(scriptedHandler({ intercept }));
    expect(await stateOf(entry)).toMatchObject({ status: "connected", protocol: "2024-11-05" });
  });
});

describe("a server that changes", () => {
  test("is negotiated with again after an upgrade, and after a rollback", async () => {
    const [older, newer] = await Promise.all([statelessHandler(), modernHandler()]);
    let handler = older;
    const host = await open(boxWith((await listen((request, response) => handler(request, response))).entry));
    for (const [b, next] of [older, newer, older].entries()) {
      handler = next;
      expect((await host.call("s_add", { a: 10, b })).content[0].text).toBe(String(10 + b));
    }
  });

  test("one 503 on the probe does not hide that it is modern, and more are reported as what they are", async () => {
    const modern = await modernHandler();
    const stumbling = async (times) => {
      const handler = (request, response) =>
        request.headers["mcp-method"] === "server/discover" && times-- > 0
          ? response.writeHead(503).end("warming up")
          : modern(request, response);
      return stateOf((await listen(handler)).entry);
    };
    const [once, always] = await Promise.all([stumbling(1), stumbling(99)]);
    expect(once).toMatchObject({ status: "connected", protocol: "2026-07-28" });
    expect(always.error.message).toBe("The server answered HTTP 503 while starting: warming up");
  });
});

test("an SSE endpoint on another origin is named, and gets nothing", async () => {
  const other = await listen(scriptedHandler());
  const { entry } = await listen(({ method }, response) =>
    method === "GET"
      ? response
          .writeHead(200, { "content-type": "text/event-stream" })
          .write(`event: endpoint\ndata: ${other.url}\n\n`)
      : response.writeHead(405).end(),
  );
  expect((await stateOf(entry)).error.message).toContain(`sent to ${other.origin}, which is another origin`);
  expect(other.requests).toEqual([]);
});

test("a revision that we do not have is named", async () => {
  const { error } = await stateOf(literal({ replies: { initialize: '"result":{"protocolVersion":"1999-01-01"}' } }));
  expect(error.message).toBe("The server speaks protocol 1999-01-01, and was asked for 2025-11-25.");
});
