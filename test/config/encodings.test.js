import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readText } from "../../src/base/files.js";
import { editFile } from "../../src/edit/file.js";
import { sandbox } from "../support/sandbox.js";
import { load, local } from "./support.js";

const ENCODINGS = {
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "Windows-1252": (text) => Buffer.from(text, "latin1"),
  "UTF-8 with a mark": (text) => Buffer.from(`\ufeff${text}`),
};
const latin = ENCODINGS["Windows-1252"];

test.each(["UTF-16LE", "UTF-16BE"])("a large ~/.claude.json in %s gives its servers", async (encoding) => {
  const box = sandbox();
  const content = { history: "x".repeat(20_000), mcpServers: { a: { command: "café" } } };
  box.write("~/.claude.json", ENCODINGS[encoding](JSON.stringify(content)));
  expect((await load(box)).named.a.definition).toEqual(local("café"));
});

test("a Windows-1252 accent outside the servers and rules changes nothing", async () => {
  const box = sandbox();
  box.write("~/.claude/settings.json", latin('{"language": "français", "permissions": {"deny": ["mcp__a"]}}'));
  box.write(".opencode/agents/a.md", latin("---\ndescription: café\n---\n"));
  const { layers, problems } = await load(box);
  expect(problems).toEqual([]);
  expect(layers.flatMap(({ restrictions }) => restrictions)).toMatchObject([{ pattern: "a_*", action: "deny" }]);
});

test.each([
  ["an entry", '{"mcp": {"a": {"type": "local", "command": ["café"]}}}', "note"],
  ["a deny", '{"permission": {"a_b": {"path=café/**": "deny"}}}', "fatal"],
])("a Windows-1252 accent in %s is named", async (_, text, severity) => {
  const box = sandbox();
  box.projectConfig(latin(text));
  expect((await load(box)).problems).toMatchObject([{ severity, message: expect.stringContaining("as UTF-8") }]);
});

test("a secret's file is read as UTF-16, and refused where a byte would be lost", () => {
  const box = sandbox();
  expect(readText(box.write("token", ENCODINGS["UTF-16LE"]("café")))).toBe("café");
  expect(() => readText(box.write("token", latin("café")))).toThrow("not UTF-8");
});

test("a name in capitals still tells the format", async () => {
  const box = sandbox();
  const configFile = box.write("CONFIG.TOML", '[mcp_servers.a]\ncommand = "a"\n');
  await editFile({ file: configFile }, () => [{ path: ["mcp_servers", "b"], value: { command: "b" } }]);
  expect(Object.keys((await load(box, { configFile })).named)).toEqual(["a", "b"]);
});

test.each(
  Object.keys(ENCODINGS).flatMap((encoding) => [
    [encoding, "a.json", '{\r\n  // é\r\n  "servers": {\r\n    "a": { "command": "è" } // ü\r\n  }\r\n}\r\n'],
    [encoding, "a.toml", '# é\r\n[servers.a]\r\ncommand = "è" # ü\r\n'],
  ]),
)("an edit in %s of %s keeps every other byte", async (encoding, name, text) => {
  const box = sandbox();
  const [plain, file] = [box.write(`plain/${name}`, text), box.write(name, ENCODINGS[encoding](text))];
  for (const target of [plain, file])
    await editFile({ file: target }, () => [{ path: ["servers", "b"], value: { command: "added" } }]);
  expect(box.read(plain)).toContain("added");
  expect(readFileSync(file)).toEqual(ENCODINGS[encoding](box.read(plain)));
});

test("a value with a character that was not read is never written", async () => {
  const box = sandbox();
  const bytes = latin('{"a": {"command": "café"}}');
  const file = box.write("a.json", bytes);
  await expect(editFile({ file }, ({ a }) => [{ path: ["b"], value: a }])).rejects.toThrow("was not read");
  expect(readFileSync(file)).toEqual(bytes);
});
