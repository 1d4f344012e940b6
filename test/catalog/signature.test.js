import { expect, test } from "vitest";
import { parseExact } from "../../src/base/exact-json.js";
import { parametersOf, signatureOf } from "../../src/catalog/signature.js";
import { anyOf, explosive, integer, list, nothing, number, object, PET, ref, string, taking } from "./schemas.js";

const letters = [..."abcdefghijklmn"];
const signature = (inputSchema) => signatureOf("t", { inputSchema });

test.each([
  ["{street: string, zip?: integer} | null", anyOf(ref("Address"), nothing)],
  ['{kind: "cat", lives: integer, tag?: string} | {kind: "dog", barks: boolean, tag?: integer}', PET],
  ["({a: integer} | string)[]", list(anyOf(object({ a: integer }, ["a"]), string))],
  ["string[] | integer[]", anyOf(list(string), list(integer))],
  ['"auto" | integer', anyOf({ enum: ["auto"] }, integer)],
  ['"a" | "b" | null', { type: ["string", "null"], enum: ["a", "b", null] }],
  ["string[] | null", { type: ["array", "null"], items: string }],
  ['"b"', { allOf: [{ enum: ["a", "b"] }, { enum: ["b", "c"] }] }],
  ["{street: string, zip: integer}", { allOf: [ref("Address"), { required: ["zip"] }] }],
  ["[number, string]", { type: "array", prefixItems: [number, string] }],
  ["[number, ...string[]]", { type: "array", items: [number], additionalItems: string }],
  ["{[key: string]: integer}", { type: "object", additionalProperties: integer }],
  ["{name: string, children: {name: string, children: object[]}[]}", ref("Tree")],
  ["string", anyOf({ not: {} }, string)],
  ["any", anyOf({}, nothing)],
  ["1.0 | 9223372036854775807", parseExact('{"enum":[1.0,9223372036854775807]}')],
])("a type is written as %s", (type, schema) => expect(signature(taking(schema))).toBe(`t(x: ${type})`));

test("a long list of choices shows that it is cut, and keeps the branch beside it", () => {
  expect(signature(taking(anyOf({ enum: letters }, integer)))).toMatch(/^t\(x: "a" \| .* "k" \| … \| integer\)$/);
});

test("a large inner object shows that it is cut, and keeps its required members", () => {
  const wide = object(Object.fromEntries(letters.map((letter) => [letter, string])), ["n"]);
  expect(signature(taking(wide))).toMatch(/^t\(x: \{n: string, a\?: string, .*, …\}\)$/);
});

test("a top-level union has a signature for each branch", () => {
  const schema = object({ db: string }, ["db"], {
    oneOf: [object({ id: integer }, ["id"]), object({ name: string }, ["name"])],
  });
  expect(signature(schema)).toBe("t(db: string, id: integer) | t(db: string, name: string)");
  expect(parametersOf(schema).flatMap(({ name, isRequired }) => (isRequired ? name : []))).toEqual(["db"]);
});

test("a required name with no schema is shown", () => expect(signature(object({}, ["id"]))).toBe("t(id: any)"));

test.each(["anyOf", "allOf"])("an exponential %s has a short signature", (keyword) => {
  expect(signature(explosive(keyword)).length).toBeLessThan(10_000);
});
