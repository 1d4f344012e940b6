import fc from "fast-check";

const digits = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/);
const number = fc.oneof(digits, fc.constantFrom("1234567890123456789", "-0", "1.0", "1e400", "0.10"));
const string = fc.oneof(
  fc.string({ unit: "grapheme", maxLength: 6 }),
  fc.string({ unit: fc.constantFrom('"', "\\", ":", "\n", "12345678901234567890"), maxLength: 5 }),
);
/** Keys that are whole numbers are left out, since JavaScript moves them to the front. */
const key = fc
  .oneof(string, fc.constantFrom("__proto__", "constructor", "toJSON", "text", "_meta", "type"))
  .filter((name) => !/^\d+$/.test(name));

/** Any JSON value as compact text, with the numbers and keys that parsers tend to spoil. */
export const jsonText = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    number,
    string.map((text) => JSON.stringify(text)),
    fc.constantFrom("null", "true", "false"),
    fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items}]`),
    fc
      .uniqueArray(fc.tuple(key, tie("value")), { maxLength: 4, selector: ([name]) => name })
      .map((members) => `{${members.map(([name, value]) => `${JSON.stringify(name)}:${value}`)}}`),
  ),
})).value;
