import { isSpecType } from "@modelcontextprotocol/server";
import fc from "fast-check";
import { expect, test } from "vitest";
import { BLOCKS, PROMPT, RESOURCE, TEMPLATE, TOOL, validPart } from "../../src/gateway/shapes.js";

const VALUES = [
  ...["a", "not base64!", "UklGRg==", "2026-02-28T10:00:00+01:00", "2026-02-30T10:00:00Z", "2026-02-28", "required"],
  ...[
    0.5,
    2,
    true,
    {},
    [],
    ["user"],
    ["a"],
    [{ src: "a" }],
    [{ src: "a", theme: "blue" }],
    [{ name: "a", required: 1 }],
  ],
  ...[
    { uri: "a", text: "a" },
    { uri: "a", blob: "!" },
  ],
];
const value = fc.constantFrom(...VALUES);
const holding = (names) =>
  fc.dictionary(fc.constantFrom(...names.split(" ")), value, { maxKeys: 2, noNullPrototype: true });
const inner = holding("audience priority lastModified title readOnlyHint taskSupport");
const extra = fc.tuple(
  holding("name title description icons _meta mimeType uri text data resource arguments"),
  fc.record({ annotations: inner, execution: inner }, { requiredKeys: [], noNullPrototype: true }),
);
const VALID = {
  name: "a",
  uri: "a",
  uriTemplate: "a",
  text: "a",
  data: "",
  mimeType: "a",
  resource: { uri: "a", text: "a" },
};

test.each([
  ["Tool", TOOL, { inputSchema: { type: "object" } }],
  ["Prompt", PROMPT],
  ["Resource", RESOURCE],
  ["ResourceTemplate", TEMPLATE],
  ...[...BLOCKS].map(([type, shape]) => ["ContentBlock", shape, { type }]),
])("a %s is changed exactly when the SDK would refuse it, and then passes", (type, shape, own) => {
  const agrees = ([members, nested]) => {
    const given = { ...VALID, ...members, ...nested, ...own };
    const valid = validPart(given, shape);
    expect(valid === given).toBe(isSpecType[type](given));
    if (valid) expect(isSpecType[type](valid)).toBe(true);
  };
  fc.assert(fc.property(extra, agrees), { seed: 13, numRuns: 400 });
});
