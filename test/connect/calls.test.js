import { json } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { startHttp, talkative } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { listen, literal, tool } from "../support/servers.js";

const text = (value) => ({ content: [{ type: "text", text: value }] });

/** A 2026-07-28 server. `onCall` gives a result, or `{error}`. `world.tools` is what it lists. */
async function modern(onCall, world = { tools: [tool("pay")] }, entry = {}) {
  const server = await listen(async (request, response) => {
    const { id, method, params } = await json(request);
    const { error, ...result } =
      method === "tools/call"
        ? onCall(params, request.headers)
        : { supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, ...world };
    response.writeHead(error ? 400 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...(error ? { error } : { result }) }));
  });
  const box = sandbox();
  box.userConfig({ mcp: { s: { ...server.entry, ...entry } } });
  return box;
}

describe("a list that is out of date", () => {
  const paying = (property) => [tool("pay", { inputSchema: { type: "object", properties: { region: property } } })];

  test("is fetched again before a new enum value is refused", async () => {
    const world = { tools: paying({ enum: ["eu"] }), ttlMs: 1 };
    const host = await open(await modern(({ arguments: { region } }) => text(region), world));
    await host.call("s_pay", { region: "eu" });
    world.tools = paying({ enum: ["eu", "us"] });
    await expect.poll(() => host.call("s_pay", { region: "us" }).catch(() => {})).toEqual(text("us"));
    await expect(host.call("s_pay", { region: "mars" })).rejects.toMatchObject({ code: "invalid_arguments" });
  });

  test("is fetched again when the server misses a header, and the call is repeated once", async () => {
    const world = { tools: paying({ type: "string" }), ttlMs: 3_600_000 };
    let calls = 0;
    const onCall = ({ arguments: { region } }, headers) => {
      calls++;
      world.tools = paying({ type: "string", "x-mcp-header": "Region" });
      return headers["mcp-param-region"] === "eu" ? text(region) : { error: { code: -32020, message: "Mismatch" } };
    };
    const box = await modern(onCall, world);
    expect([(await box.run(["call", "s_pay", "region=eu"])).stdout, calls]).toEqual(["eu\n", 2]);
    expect([(await box.run(["call", "s_pay", "region=us"])).code, calls]).toEqual([1, 4]);
  });
});

describe("a call that the server judges", () => {
  const tools = [
    tool("pay", { inputSchema: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] } }),
  ];
  const SIGNATURE = "Expected: s_pay(n: integer)";

  test("is sent with --no-validate, and a refusal gets the signature", async () => {
    const box = await modern(() => ({ error: { code: -32602, message: "n is missing" } }), { tools });
    expect((await box.run(["call", "s_pay"])).stderr).toContain('"n" is required');
    const { code, stderr } = await box.run(["call", "s_pay", "--no-validate"]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/n is missing\n {2}Expected: s_pay\(n: integer\)/)]);
  });

  test("still obeys the rules with --no-validate", async () => {
    const box = await modern(() => text("paid"), { tools });
    box.write("~/.config/mcpmoor/mcpmoor.json", { permission: { s_pay: { "n=all": "deny" } } });
    expect((await box.run(["call", "s_pay", "n=all", "--no-validate"])).code).toBe(5);
    expect((await box.run(["call", "s_pay", "n=some", "--no-validate"])).stdout).toBe("paid\n");
  });

  test("gets the signature beside a tool error about its arguments, and beside no other", async () => {
    const said = ({ n }) => (n === 1 ? "1 validation error for payArguments" : "The card was declined");
    const box = await modern((params) => ({ ...text(said(params.arguments)), isError: true }), { tools });
    expect(await box.run(["call", "s_pay", "n=1"])).toMatchObject({
      stdout: `${said({ n: 1 })}\n`,
      stderr: `  ${SIGNATURE}\n`,
    });
    const host = await open(box);
    expect((await host.call("s_pay", { n: 1 })).content[1].text).toBe(SIGNATURE);
    expect((await host.call("s_pay", { n: 2 })).content).toHaveLength(1);
  });

  test("is sent by a probe that expects an error", async () => {
    const probes = [{ tool: "pay", isError: true, contains: "n is missing" }];
    const refusals = [{ error: { code: -32602, message: "n is missing" } }, { ...text("n is missing"), isError: true }];
    for (const refusal of refusals) {
      const { checks } = (await (await modern(() => refusal, { tools }, { check: { probes } })).json(["check"])).json;
      expect(checks.find(({ name }) => name === "probe pay").ok).toBe(true);
    }
  });
});

describe("rounds", () => {
  const waiting = ({ requestState = "0" }) => ({ resultType: "input_required", requestState: `${+requestState + 1}` });

  test("a server that only asks for time may outlast the idle limit, and not the execution limit", async () => {
    const paying = (params) => (params.requestState === "6" ? text("paid") : waiting(params));
    const [patient, endless] = await Promise.all([
      modern(paying, undefined, { timeout: { idle: 1000, execution: 60_000 } }),
      modern(waiting, undefined, { timeout: { execution: 1000 } }),
    ]);
    const [paid, timedOut] = await Promise.all([patient, endless].map((box) => box.run(["call", "s_pay"])));
    expect([paid.stdout, timedOut.stderr]).toEqual(["paid\n", expect.stringContaining("still running after 1,000 ms")]);
  });

  test("a refusal in a later round does not start the call over", async () => {
    let payments = 0;
    const box = await modern(({ requestState }) => {
      if (requestState) return { error: { code: -32020, message: "No" } };
      payments++;
      return waiting({});
    });
    await expect((await open(box)).call("s_pay")).rejects.toMatchObject({ code: "outcome_unknown" });
    expect(payments).toBe(1);
  });

  test("their number has no limit", async () => {
    const inputRequests = { roots: { method: "roots/list" } };
    const onCall = (params) => (params.requestState === "105" ? text("paid") : { ...waiting(params), inputRequests });
    expect(await (await open(await modern(onCall, undefined, { roots: true }))).call("s_pay")).toEqual(text("paid"));
  });

  test("a server that repeats a question which nobody can answer is given up on", async () => {
    const params = { message: "PIN?", requestedSchema: { type: "object", properties: {} } };
    const asking = () => ({
      resultType: "input_required",
      inputRequests: { pin: { method: "elicitation/create", params } },
    });
    await expect((await open(await modern(asking))).call("s_pay")).rejects.toThrow(/insists on a question/);
  });
});

test("a reply is resumed from its last event id, also after empty polls", async () => {
  const stream = (response, body) => response.writeHead(200, { "content-type": "text/event-stream" }).end(body);
  const polls = [];
  let call;
  const intercept = ({ headers }, response, message) => {
    if (message?.method === "tools/call") {
      call = message;
      return stream(response, "id: first\nretry: 10\ndata: \n\n");
    }
    if (!headers["last-event-id"]) return false;
    const answer = `data: ${JSON.stringify({ jsonrpc: "2.0", id: call.id, result: text("late") })}\n\n`;
    return stream(response, polls.push(headers["last-event-id"]) < 6 ? "" : answer);
  };
  const box = sandbox();
  box.userConfig({ mcp: { s: (await listen(scriptedHandler({ intercept }))).entry } });
  expect((await box.run(["call", "s_count"])).stdout).toBe("late\n");
  expect(polls).toEqual(Array(6).fill("first"));
});

test("a question that nobody saw is cancelled, never declined, on every front", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { old: talkative("legacy"), modern: talkative("modern") } });
  const [host, gateway] = await Promise.all([open(box), startHttp(box).then(({ attach }) => attach())]);
  const answers = await Promise.all([
    ...["old_greet", "modern_greet"].map(async (id) => (await box.run(["call", id])).stdout),
    ...["old_greet", "modern_greet"].map(async (id) => (await host.call(id)).content[0].text),
    gateway.text("old_greet"),
  ]);
  expect(answers.map((answer) => JSON.parse(answer).action)).toEqual(Array(5).fill("cancel"));
});

test("a tool's error that asks for an exported variable gets a hint that names it", async () => {
  const box = sandbox();
  const replies = { ci: '"result":{"content":"Please set CIRCLECI_TOKEN","isError":true}' };
  box.userConfig({ mcp: { s: literal({ replies }) } });
  const { code, all } = await box.run(["call", "s_ci"], { env: { CIRCLECI_TOKEN: "made-up-value" } });
  expect([code, all]).toEqual([1, expect.stringContaining('"CIRCLECI_TOKEN": "{env:CIRCLECI_TOKEN}"')]);
  expect(all).not.toContain("made-up-value");
});
