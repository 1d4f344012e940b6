import { expect, test } from "vitest";
import { parseExact, stringifyExact } from "../../src/base/exact-json.js";
import { convertArguments, withRequiredDefaults } from "../../src/catalog/convert.js";
import { anyOf, boolean, integer, list, nothing, number, object, PET, string, taking, typed } from "./schemas.js";

const ID = "1234567890123456789";

test.each([
  [anyOf({ const: "auto", type: "string" }, integer), "x=7", "7"],
  [anyOf({ const: "auto", type: "string" }, integer), "x=auto", '"auto"'],
  [anyOf(string, integer), "x=7", '"7"'],
  [{ enum: ["all", 1, 2] }, "x=2.0", "2"],
  [integer, `x=${ID}`, ID],
  [integer, "x=5.0", "5"],
  [integer, "x=1.5", "1.5"],
  [integer, "x=1e3", "1000"],
  [integer, "x=1e21", `1${"0".repeat(21)}`],
  [integer, "x=+007", "7"],
  [integer, "x=1e999999999", "1e999999999"],
  [anyOf(integer, nothing), "x=-5.00", "-5"],
  [number, "x=1.50", "1.50"],
  [number, "x=.5", "0.5"],
  [number, "x=1e400", "1e400"],
  [integer, "x:=5.0", "5.0"],
  [{}, `x:=[${ID},1.0]`, `[${ID},1.0]`],
  [string, `x=${ID}`, `"${ID}"`],
  [list(integer), `x=${ID}`, `[${ID}]`],
  [object({ id: integer, n: integer }), `x={"id":${ID},"n":2.0}`, `{"id":${ID},"n":2}`],
  [{ properties: { a: integer } }, 'x={"a":1}', '{"a":1}'],
  [list(anyOf(object({ a: integer }), string)), 'x={"a":1}', '[{"a":1}]'],
  [PET, 'x={"kind":"dog","tag":"7"}', '{"kind":"dog","tag":7}'],
  [PET, 'x={"kind":"cat","tag":"7"}', '{"kind":"cat","tag":"7"}'],
])("for %j, %s is sent as %s", async (schema, word, json) => {
  expect(stringifyExact(await typed(taking(schema), word))).toBe(`{"x":${json}}`);
});

test("--args keeps the digits of its numbers", async () => {
  const json = `{"x":${ID},"y":[1.0,1e400]}`;
  expect(stringifyExact(await typed(taking(integer), "--args", json))).toBe(json);
});

test("a repeated key fills the places of a tuple", async () => {
  const schema = taking({ type: "array", prefixItems: [string, integer] });
  expect(await typed(schema, "x=1", "x=2")).toEqual({ x: ["1", 2] });
});

test("the tag of a top-level union types the other pairs", async () => {
  const schema = { oneOf: [object({ v: { const: 1 }, id: string }), object({ v: { const: 2 }, id: integer })] };
  expect(await typed(schema, "v=1", "id=7")).toEqual({ v: 1, id: "7" });
  expect(await typed(schema, "v=2", "id=7")).toEqual({ v: 2, id: 7 });
});

test.each([
  [integer, `"${ID}"`, ID],
  [integer, '"5.0"', "5"],
  [integer, "5.0", "5.0"],
  [string, ID, `"${ID}"`],
  [{ type: "object" }, `"{\\"id\\":${ID}}"`, `{"id":${ID}}`],
  [anyOf({}, nothing), '""', '""'],
])("for %j, a model's %s is sent as %s", (schema, given, json) => {
  const args = convertArguments(parseExact(`{"x":${given}}`), object({ x: schema }));
  expect(stringifyExact(args)).toBe(`{"x":${json}}`);
});

const inputSchema = object({
  dryRun: boolean,
  id: number,
  map: { type: "object", additionalProperties: number },
  pair: { type: "array", prefixItems: [number, string] },
  inner: object({ size: number }),
  tags: list(string),
  note: string,
  owner: { type: "string", nullable: true },
});

test("a model's value is converted wherever the schema leaves one reading", () => {
  const given = { map: { a: "1" }, pair: ["1", 2], inner: { size: null }, tags: "", id: "null", note: "" };
  expect(convertArguments(given, inputSchema)).toEqual({ map: { a: 1 }, pair: [1, "2"], inner: {}, note: "" });
});

test("a null that clears a field is kept, and so is any that a person types", async () => {
  expect(convertArguments({ owner: null }, inputSchema)).toEqual({ owner: null });
  expect(convertArguments({ map: { old: null } }, inputSchema)).toEqual({ map: { old: null } });
  expect(await typed(inputSchema, 'inner={"size": null}')).toEqual({ inner: { size: null } });
});

test("a required argument's default is filled in with its digits", () => {
  const schema = taking(parseExact('{"type":"number","default":1.0}'));
  expect(stringifyExact(withRequiredDefaults({}, schema))).toBe('{"x":1.0}');
});
