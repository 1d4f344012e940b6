import { expect, test } from "vitest";
import { refusalsOf } from "../../src/check/model-apis.js";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";

const refusals = (schema, { server = "s", name = "t", ...rest } = {}) =>
  refusalsOf({ id: `${server}_${name}`, server, name, definition: { inputSchema: schema }, ...rest });
const having = (argument, name = "a") => ({ type: "object", properties: { [name]: argument } });

test.each([
  ["top-level keyword", '"oneOf"', "Anthropic and OpenAI", { oneOf: [{}] }],
  ["top-level keyword", '"allOf"', "Anthropic and OpenAI", { allOf: [{}] }],
  ["top-level keyword", '"not"', "OpenAI", { not: {} }],
  ["argument name", '"Since<"', "Anthropic", having({}, "Since<")],
  ["argument name", "a".repeat(65), "Anthropic", having({}, "a".repeat(65))],
  ["array items", "properties.a.anyOf.1", "OpenAI and Gemini", having({ anyOf: [{}, { type: ["array", "null"] }] })],
  ["older draft", '"prefixItems"', "Anthropic", having({ type: "array", items: [{}] })],
  ["older draft", '"exclusiveMinimum"', "Anthropic", having({ minimum: 0, exclusiveMinimum: true })],
  ["required property", '"b"', "Gemini", { ...having({}), required: ["a", "b"] }],
  ["empty choice", "properties.a", "Gemini", having({ enum: ["on", ""] })],
])("the warning %s names %s and who refuses it", (name, words, refusedBy, schema) => {
  expect(refusals(schema)).toEqual([{ name, refusedBy, fault: expect.stringContaining(words) }]);
});

test.each([
  ["a nested oneOf", having({ oneOf: [{ type: "string" }] })],
  ["an argument that is named like a keyword", having({}, "oneOf")],
  ["an argument name of 64 allowed characters", having({}, `a.b-${"c".repeat(60)}`)],
  ["an odd name in a nested object", having(having({}, "a[]"))],
  ["an array of anything", having({ type: "array", items: {} })],
  ["a default that looks like a schema", having({ default: { type: "array" } })],
])("%s gets no warning", (_, schema) => {
  expect(refusals(schema)).toEqual([]);
});

test("a name is measured through the gateway and with its server alone", () => {
  const faultAt = (length, rest) => refusals({}, { name: "t".repeat(length), ...rest })[0]?.fault;
  expect(faultAt(48)).toBeUndefined();
  expect(faultAt(49)).toMatch(/"mcp__mcpmoor__s_t+" \(65\) through mcp serve$/);
  expect(faultAt(56)).not.toContain("alone");
  expect(faultAt(57)).toMatch(/through mcp serve, and "mcp__s__t+" \(65\) with its server alone$/);
  expect(faultAt(57, { custom: {} })).not.toContain("alone");
});

test("mcp check warns of a refused tool unless it is denied, and --strict fails", async () => {
  const box = sandbox();
  const tools = ["shown", "hidden"].map((name) => tool(name, { inputSchema: having({ type: "array" }) }));
  box.userConfig({ mcp: { s: scripted({ tools }) }, permission: { s_hidden: "deny" } });
  const [usual, strict] = await Promise.all([box.json(["check"]), box.json(["check", "--strict"])]);
  expect([usual.code, strict.code]).toEqual([0, 1]);
  const message = expect.stringMatching(/"shown" has an array with no "items".*refused by OpenAI and Gemini/);
  expect(strict.json.checks.filter(({ ok }) => !ok)).toMatchObject([{ server: "s", name: "array items", message }]);
});
