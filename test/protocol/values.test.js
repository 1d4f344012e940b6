import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { literalHandler } from "../../fixtures/servers/literal.js";
import { startHttp } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { jsonText } from "../support/json-text.js";
import { sandbox } from "../support/sandbox.js";
import { listen, literal } from "../support/servers.js";
import { callText, compact, overHttp, overStdio } from "./fronts.js";

/** The values travel together, since each front costs a process. */
const ARGUMENTS = `{"__proto__":{"title":null},"values":[${fc.sample(jsonText, { seed: 53, numRuns: 300 })}]}`;
const SENT = `"arguments":${ARGUMENTS}`;
const remote = async (form, options = {}) => (await listen(literalHandler(form, options))).entry;

function boxWith(entry) {
  const box = sandbox();
  box.userConfig({ mcp: { s: entry }, tool_output: { max_bytes: 1_000_000 } });
  return box;
}

describe("any JSON value reaches the server and comes back as it was written", () => {
  test.each([
    ["stdio", () => literal()],
    ["stdio under 2026-07-28", () => literal({ isModern: true })],
    ["a JSON body", () => remote("json")],
    ["an event stream", () => remote("events")],
    ["an event stream under 2026-07-28", () => remote("events", { isModern: true })],
    ["the older SSE transport", () => remote("sse")],
  ])("through call, over %s", async (_, entry) => {
    const { stdout } = await boxWith(await entry()).run(["call", "s_mirror", "--args", "-"], { input: ARGUMENTS });
    expect(compact(stdout)).toContain(SENT);
  });

  test("through the daemon", async () => {
    const box = boxWith(literal());
    box.beforeRemoval(() => box.run(["daemon", "stop"]));
    await box.run(["daemon", "start", "--lazy"]);
    const { stdout } = await box.run(["call", "s_mirror", "--json", "--args", "-"], { input: ARGUMENTS });
    expect(compact(stdout)).toContain(SENT);
    expect((await box.json(["daemon", "status"])).json.servers).toEqual(["s"]);
  });

  test.each(["2025-11-25", "2026-07-28"])("through both gateways, for a client of %s", async (revision) => {
    const box = boxWith(literal());
    const call = callText("s_mirror", ARGUMENTS, revision);
    expect(await overStdio(box, call, revision)).toContain(SENT);
    expect(await overHttp(await startHttp(box), call, revision)).toContain(SENT);
  });

  test("through the library, where an integer past 2^53 is a bigint", async () => {
    const host = await open(boxWith(literal()));
    const large = fc.bigInt({ min: 2n ** 53n, max: 2n ** 200n }).chain((size) => fc.constantFrom(size, -size));
    const isRefused = (value) => Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
    const json = fc.json().map((text) => JSON.parse(text, (_, part) => (isRefused(part) ? 1 : part)));
    const comesBack = async (values) => {
      const { structuredContent } = await host.call("s_mirror", { values });
      expect(structuredContent.params.arguments.values).toEqual(values);
    };
    await fc.assert(fc.asyncProperty(fc.array(fc.oneof(json, large)), comesBack), { seed: 53, numRuns: 200 });
  });
});

test("the library refuses a plain number that may have lost digits", async () => {
  const host = await open(boxWith(literal()));
  await expect(host.call("s_mirror", { rows: [{ id: 2 ** 60 }] })).rejects.toMatchObject({
    code: "invalid_arguments",
    hint: expect.stringContaining("bigint"),
  });
});

test("the library gives other numbers as doubles, unless none can hold them", async () => {
  const numbers = '"result":{"structuredContent":[1.0,6.02e23,1e400,1234567890123456789.0,0.10]}';
  const host = await open(boxWith(literal({ replies: { numbers } })));
  expect((await host.call("s_numbers")).structuredContent).toEqual([
    1,
    6.02e23,
    10n ** 400n,
    1234567890123456789n,
    0.1,
  ]);
});

test("a registered tool takes and gives a bigint", async () => {
  const host = await open(sandbox());
  host.register({ name: "next", description: "", execute: ({ id }) => ({ id: id + 1n }) });
  expect((await host.call("next", { id: 2n ** 60n })).content[0].text).toBe('{"id":1152921504606846977}');
});

test("digits, unknown members and a __proto__ key survive outside structured content too", async () => {
  const extra = '"_meta":{"id":1234567890123456789,"none":null},"x-cost":{"__proto__":1e400,"title":null}';
  const schema = '{"type":"object","properties":{"n":{"maximum":9223372036854775807,"default":null}}}';
  const replies = {
    paid: `"result":{"content":[{"type":"text","text":"ok","x-line":1.50}],${extra}}`,
    "tools/list": `"result":{"tools":[{"name":"paid","title":"Pay","inputSchema":${schema}}]}`,
  };
  const box = boxWith(literal({ replies }));
  const [called, relayed, listed] = await Promise.all([
    box.run(["call", "s_paid", "--json"]),
    overStdio(box, callText("s_paid", "{}")),
    overStdio(box, '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'),
  ]);
  for (const text of [compact(called.stdout), relayed])
    for (const part of ['"x-line":1.50', ...extra.split(/,(?="x-cost")/)]) expect(text).toContain(part);
  expect(listed).toContain(`{"name":"s_paid","title":"Pay","inputSchema":${schema}}`);
});

test("a probe sends and compares a 64-bit id by its digits", async () => {
  const box = sandbox();
  const replies = { id: '"result":{"structuredContent":{"id":1234567890123456789,"ratio":1.0}}' };
  const probes = [
    '{"tool":"mirror","arguments":{"n":1234567890123456789},"contains":"\\"n\\":1234567890123456789"}',
    '{"tool":"id","equals":{"id":1234567890123456789,"ratio":1}}',
    '{"tool":"id","equals":{"id":"1234567890123456789","ratio":1}}',
    '{"tool":"id","equals":{"id":1234567890123456788,"ratio":1}}',
  ];
  box.userConfig(
    JSON.stringify({ mcp: { s: { ...literal({ replies }), check: { probes: [] } } } }).replace(
      '"probes":[]',
      `"probes":[${probes}]`,
    ),
  );
  const { checks } = (await box.json(["check"])).json;
  expect(checks.filter(({ name }) => name.startsWith("probe")).map(({ ok }) => ok)).toEqual([true, true, true, false]);
});
