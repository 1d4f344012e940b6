import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv7 from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { parseExact, stringifyExact } from "../../src/base/exact-json.js";
import { mistakesIn } from "../../src/catalog/arguments.js";
import { withRequiredDefaults } from "../../src/catalog/convert.js";
import { exampleCall } from "../../src/catalog/example.js";
import { ROOT } from "../support/sandbox.js";
import {
  anyOf,
  explosive,
  integer,
  list,
  nothing,
  number,
  object,
  PET,
  ref,
  string,
  taking,
  typed,
} from "./schemas.js";

const example = (inputSchema) => exampleCall("t", { inputSchema });
const options = { strict: false, validateSchema: false, logger: false };
const [draft7, draft2020] = [Ajv7, Ajv2020].map((Ajv) => addFormats(new Ajv(options)));

/** What our check and a full validator find in each schema's example, after a real shell has split it. */
async function faultsOf(schemas) {
  const script = `mcp() { shift 2; for word; do printf '%s\\0' "$word"; done; echo; }\n${schemas.map(example).join("\n")}`;
  const lines = execFileSync("sh", { input: script, encoding: "utf8" }).split("\n");
  return Promise.all(
    schemas.map(async (schema, at) => {
      const args = withRequiredDefaults(await typed(schema, ...lines[at].split("\0").slice(0, -1)), schema);
      const validate = (/draft-0/.test(schema.$schema) ? draft7 : draft2020).compile(schema);
      validate(JSON.parse(stringifyExact(args)));
      const errors = (validate.errors ?? []).map(({ instancePath, message }) => `${instancePath} ${message}`);
      return [...mistakesIn(args, schema), ...errors];
    }),
  );
}

const FORMATS = "uuid uri email hostname date-time date time duration ipv4 ipv6 byte json-pointer".split(" ");
const PATTERNS = [
  "^\\d+[hdw]$",
  "^#[a-fA-F0-9]{6}$",
  "^(?:[a-z]+\\.)+[a-z]{2,}$",
  "^v(0|[1-9]\\d*)$",
  "^\\p{Lu}[^a-z]",
];
const CORPUS = join(ROOT, "../shared/tools/npm-servers.json");

describe.skipIf(process.platform === "win32")("an example passes our check and a full validator", () => {
  test.each([
    anyOf(nothing, ref("Address")),
    PET,
    list(anyOf(object({ a: integer }, ["a"]), string)),
    anyOf({ enum: ["auto"] }, integer),
    anyOf(integer, { enum: ["1"] }),
    { allOf: [ref("Address"), { required: ["zip"] }] },
    { allOf: [{ ...integer, minimum: 10 }, { minimum: 5 }] },
    { type: "array", prefixItems: [number, string], items: false, minItems: 2 },
    ref("Tree"),
    ref("Sum"),
    { enum: [null, "it's ~ $HOME\n"] },
    { const: "~/a" },
    { ...integer, minimum: 100, multipleOf: 7 },
    { ...integer, exclusiveMaximum: 0 },
    { ...number, exclusiveMinimum: 0, exclusiveMaximum: 1 },
    { ...string, minLength: 20 },
    { ...string, minLength: 8, pattern: "^[a-z]+-\\d+$" },
    object({ country: { ...string, maxLength: 2 }, size: { ...integer, default: null } }, ["country", "size"]),
    list(string, { minItems: 3, uniqueItems: true }),
    list({ enum: ["a", "b"] }, { minItems: 2, uniqueItems: true }),
    { type: "object", additionalProperties: integer, minProperties: 1 },
    ...FORMATS.map((format) => ({ ...string, format })),
    ...PATTERNS.map((pattern) => ({ ...string, pattern })),
  ])("for %j", async (schema) => expect(await faultsOf([taking(schema)])).toEqual([[]]));

  test.each([
    { oneOf: [object({ v: { const: 2 }, id: integer }, ["v", "id"]), object({ v: { const: 1 }, id: string }, ["v"])] },
    object({ id: integer, name: string }, [], { oneOf: [{ required: ["id"] }, { required: ["name"] }] }),
    object({ "-n": integer, "a=b": string }, ["-n", "a=b"]),
  ])("for the whole input %j", async (schema) => expect(await faultsOf([schema])).toEqual([[]]));

  test("for a schema that Zod wrote", async () => {
    const input = z.object({
      id: z.uuid(),
      at: z.iso.datetime(),
      mail: z.email(),
      key: z.string().startsWith("key_"),
      point: z.tuple([z.number().negative(), z.int().min(3)]),
      shape: z.discriminatedUnion("kind", [
        z.object({ kind: z.literal("a"), r: z.number() }),
        z.object({ kind: z.literal("b") }),
      ]),
      mode: z.enum(["x", "y"]).default("y"),
    });
    const schemas = ["draft-7", "draft-2020-12"].map((target) => z.toJSONSchema(input, { target }));
    expect(await faultsOf(schemas)).toEqual([[], []]);
  });

  test.skipIf(!existsSync(CORPUS))("for the tools of published servers", async () => {
    const tools = JSON.parse(readFileSync(CORPUS, "utf8")).flatMap(({ tools }) => tools);
    const faults = await faultsOf(tools.map(({ inputSchema }) => inputSchema));
    expect(tools.length).toBeGreaterThan(0);
    expect(tools.flatMap(({ name }, at) => faults[at].map((fault) => `${name}: ${fault}`))).toEqual([]);
  });
});

test("an example names its branch of a union, even where the tag has a default", () => {
  expect(example(taking(PET))).toBe(`mcp call t x='{"kind":"cat","lives":1}'`);
});

test("an example keeps the digits of a bound and of a choice", () => {
  const least = parseExact('{"type":"integer","minimum":9223372036854775807}');
  const schema = object({ least, scale: parseExact('{"enum":[1.0]}') }, ["least", "scale"]);
  expect(example(schema)).toBe("mcp call t least=9223372036854775807 scale=1.0");
});

test.each([
  explosive("anyOf"),
  explosive("allOf"),
  taking(list(list(list(string, { minItems: 1e9 }), { minItems: 1e9 }), { minItems: 1e9 })),
  taking({ ...string, pattern: "^((a{999}){999}){999}$", minLength: 1e9 }),
  taking({ ...string, pattern: "(".repeat(1999) }),
])("a hostile schema has a short example (%#)", (schema) => expect(example(schema).length).toBeLessThan(10_000));
