import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cutResult } from "../../src/output/cut.js";
import { cutParts } from "../../src/output/cut-parts.js";
import { jsonFits, limitOf, partsFit } from "../../src/output/limit.js";
import { sandbox } from "../support/sandbox.js";

const LONG = "x".repeat(200_000);
const DEFAULT = limitOf();
const text = (text, rest) => ({ type: "text", text, ...rest });
const image = { type: "image", data: LONG, mimeType: "image/png" };
const fields = { annotations: { audience: ["user"] }, _meta: { id: 1 } };
const shown = (parts, limit = DEFAULT) => cutParts(parts, "content", limit).withNote().parts;

async function cut(key, parts, limit = DEFAULT, places = sandbox()) {
  const options = { key, limit, arePartsOver: true, places, publish: () => "page://1" };
  const result = await cutResult({ [key]: parts }, options);
  const [, file] = / is in (\S+\.txt)/.exec(JSON.stringify(result)) ?? [];
  return { parts: result[key], whole: file && readFileSync(file, "utf8") };
}

test("a text fits exactly when it is within both limits, and otherwise its beginning does", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "\n", "é", "😀"), maxLength: 14 });
  const limits = fc.record({ lines: fc.integer({ min: 1, max: 4 }), bytes: fc.integer({ min: 4, max: 24 }) });
  const property = fc.property(texts, limits, (whole, limit) => {
    const fits = (part) =>
      Buffer.byteLength(part) <= limit.bytes && part.replace(/\n$/, "").split("\n").length <= limit.lines;
    expect(partsFit([text(whole), image], "content", limit)).toBe(fits(whole));
    const [{ text: preview }, kept] = shown([text(whole), image], limit);
    expect([fits(preview), whole.startsWith(preview), preview.isWellFormed(), kept]).toEqual([true, true, true, image]);
    if (fits(whole) || !whole.startsWith("\n")) expect(preview === "").toBe(whole === "");
  });
  fc.assert(property, { seed: 58, numRuns: 300 });
});

test("any mix of blocks fits once it is cut", () => {
  const words = fc.string({ unit: fc.constantFrom("word ", "\n", "😀"), maxLength: 200, size: "max" });
  const block = fc.oneof(
    words.map((value) => text(value)),
    fc.record({ type: fc.constant("resource_link"), uri: words, name: words, description: words }),
    fc.record({ type: fc.constant("resource"), resource: fc.record({ uri: words, text: words }) }),
    fc.record({ type: fc.constant("other"), value: fc.jsonValue(), rows: fc.array(words) }),
  );
  const limits = fc.record({ lines: fc.integer({ min: 1, max: 200 }), bytes: fc.integer({ min: 1, max: 3000 }) });
  const property = fc.property(fc.array(block), limits, (blocks, limit) =>
    partsFit(shown(blocks, limit), "content", limit),
  );
  fc.assert(property, { seed: 59, numRuns: 200 });
});

test("structured content fits exactly when its JSON does", () => {
  const property = fc.property(fc.jsonValue(), (value) => {
    const bytes = Buffer.byteLength(JSON.stringify(value));
    return jsonFits(value, { bytes }) && !jsonFits(value, { bytes: bytes - 1 });
  });
  fc.assert(property, { seed: 60, numRuns: 200 });
});

test("each block keeps its place and its fields, and a note and a link follow", async () => {
  const { parts, whole } = await cut("content", [text(LONG, fields), image, text("Done.", { _meta: { id: 2 } })]);
  expect(parts).toEqual([
    text(`${LONG.slice(0, 51_189)} [cut]`, fields),
    image,
    text("Done.", { _meta: { id: 2 } }),
    text(expect.stringMatching(/^Output cut after 51,200 bytes\. .*\.txt\n.* page:\/\/1$/)),
    expect.objectContaining({ type: "resource_link", uri: "page://1" }),
  ]);
  expect(whole).toBe(`${LONG}\n\nDone.`);
});

test.each([
  ["a link's description", (long) => ({ type: "resource_link", uri: "ui://a", name: "a", description: long })],
  ["a link's title", (long) => ({ type: "resource_link", uri: "a://b", name: "a", title: long })],
  ["a text deep in an unknown block", (long) => ({ type: "table", rows: [{ cell: long, width: 3 }] })],
])("%s is cut in its place, and saved whole", async (_, blockWith) => {
  const block = { ...blockWith(LONG), ...fields };
  expect(partsFit([block], "content", DEFAULT)).toBe(false);
  const { parts, whole } = await cut("content", [block]);
  expect(parts[0]).toEqual({ ...blockWith(expect.stringMatching(/^x{51000,51200} \[cut\]$/)), ...fields });
  expect(JSON.parse(whole)).toEqual(block);
});

test.each([
  ["a link that holds its data", { type: "resource_link", uri: `data:,${LONG}`, name: "a" }],
  ["an unknown block of many numbers", { type: "series", values: Array(50_000).fill(12) }],
])("%s keeps its place as the beginning of its JSON", (_, block) => {
  const [first, second] = shown([{ ...block, ...fields }, text("Done.")]);
  expect(first).toEqual(text(`${JSON.stringify(block).slice(0, 51_189)} [cut]`, fields));
  expect(second).toEqual(text("Done."));
});

test.each([
  ["short texts", text("a")],
  ["empty texts", text("")],
  ["links", { type: "resource_link", uri: `a://${"b".repeat(100)}`, name: "" }],
  ["empty unknown blocks", { type: "nothing-at-all" }],
])("of 10,000 %s the last are left out, and an image after them is not", async (_, block) => {
  const blocks = [...Array(10_000).fill(block), image];
  expect(partsFit(blocks, "content", DEFAULT)).toBe(false);
  const { parts, whole } = await cut("content", blocks);
  const kept = parts.length - 3;
  expect(kept).toBeLessThan(3000);
  expect(parts.slice(0, -2)).toEqual([...Array(kept).fill(block), image]);
  expect(parts.at(-2).text).toContain(`${(10_000 - kept).toLocaleString("en")} more parts left out`);
  expect(whole.split("\n\n")).toHaveLength(10_000);
});

test("a long attachment is cut, and the question after it is not", async () => {
  const resource = { uri: "a://b", mimeType: "application/json", text: JSON.stringify(LONG) };
  const question = { role: "user", content: text("Sum it up.") };
  const attached = { role: "user", content: { type: "resource", resource, ...fields } };
  const { parts, whole } = await cut("messages", [attached, question], { lines: 10, bytes: 100 });
  const preview = expect.stringMatching(/^"x{89}\nOutput cut/);
  expect(parts).toEqual([
    {
      role: "user",
      content: { ...attached.content, resource: { uri: "a://b", mimeType: "text/plain", text: preview } },
    },
    question,
    { role: "user", content: expect.objectContaining({ type: "resource_link", uri: "page://1" }) },
  ]);
  expect(whole).toBe(`${resource.text}\nSum it up.`);
});

test("a resource that only loses whole parts gets the note as a part", async () => {
  const { parts } = await cut("contents", Array(3).fill({ uri: "a://b", text: "a" }), { lines: 2, bytes: 100 });
  expect(parts.map(({ text }) => text)).toEqual(["a", "a", expect.stringMatching(/1 more part left out.*page:/s)]);
});

test("binary data and an app's page do not count", () => {
  const contents = [
    { uri: "a://c", blob: LONG },
    { uri: "ui://page", text: LONG },
  ];
  const blocks = [...contents.map((resource) => ({ type: "resource", resource })), { ...image, type: "video" }];
  expect([partsFit(contents, "contents", DEFAULT), partsFit(blocks, "content", DEFAULT)]).toEqual([true, true]);
  expect(partsFit([text(LONG, { uri: "ui://page" })], "content", DEFAULT)).toBe(false);
});

test("a result that cannot be saved is still cut, and has no link", async () => {
  const { parts } = await cut("content", [text(LONG)], DEFAULT, { data: sandbox().write("a-file", "") });
  expect(parts).toEqual([text(LONG.slice(0, 51_200)), text(expect.stringContaining("could not be saved"))]);
});
