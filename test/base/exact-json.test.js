import fc from "fast-check";
import { expect, test } from "vitest";
import { mapExactNumbers, parseExact, stringifyExact } from "../../src/base/exact-json.js";
import { parseJson } from "../../src/base/json.js";
import { jsonText } from "../support/json-text.js";

test("any JSON text is written back as it was read", () => {
  const roundTrip = (text) => void expect(stringifyExact(parseExact(text))).toBe(text);
  fc.assert(fc.property(jsonText, roundTrip), { seed: 53, numRuns: 500 });
});

test("text is JSON, and means the same, exactly when it does to Node", () => {
  const pieces = fc.constantFrom(...'[],-+.eE01" \\', "1.0", '{"a":', "}");
  const agrees = (text) => void expect(mapExactNumbers(parseExact(text))).toEqual(parseJson(text));
  const texts = fc.string({ unit: pieces, maxLength: 5 }).chain((text) => fc.constantFrom(text, `[1.0,${text}]`));
  fc.assert(fc.property(texts, agrees), { seed: 53, numRuns: 5000 });
});

test("a bigint is written with its digits, and what JSON lacks as Node writes it", () => {
  expect(stringifyExact({ id: 2n ** 64n, none: undefined, nan: Number.NaN, at: new Date(0) })).toBe(
    '{"id":18446744073709551616,"nan":null,"at":"1970-01-01T00:00:00.000Z"}',
  );
});

test("nesting deeper than the stack is parsed", () => {
  expect(parseExact(`${"[".repeat(100_000)}1.0${"]".repeat(100_000)}`)).toHaveLength(1);
});
