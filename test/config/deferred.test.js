import fc from "fast-check";
import { expect, test } from "vitest";
import { commandsIn } from "../../src/config/deferred.js";
import { asLiteral, expandPlaceholders, referencesIn } from "../../src/config/placeholders.js";
import { sandbox } from "../support/sandbox.js";
import { load, local, OWN_USER_FILE, remote } from "./support.js";

const URL = "https://example.test/mcp";
const withValue = (text) => ({ ...local("a"), environment: { T: text } });
async function definitionIn(file, content) {
  const box = sandbox();
  box.write(file, content);
  const { servers, problems } = await load(box);
  return { definition: servers[0].definition, problems };
}

test.each([
  ["command", local("a", "{cmd:b}")],
  ["cwd", { ...local("a"), cwd: "{keychain:B}" }],
  ["envFile", { ...local("a"), envFile: "{env:A:-{cmd:b}}" }],
  ["description", { ...local("a"), description: "{cmd:b}" }],
  ["url", remote(`${URL}?key={keychain:B}`)],
  ["headersHelper", { ...remote(URL), headersHelper: "{cmd:b}" }],
])("in our own file, a deferred placeholder in %s fails the entry", async (field, s) => {
  const { definition } = await definitionIn(OWN_USER_FILE, { mcp: { s } });
  expect(definition.message).toMatch(new RegExp(`"${field}" holds .*, which works only under "environment"`));
});

test.each([
  ["{cmd: }", "no command"],
  ["{cmd:a", "not closed"],
  ["{cmd:jq '{a:{b}}'}", "not closed"],
  ["{cmd:pass show {env:WHO}}", "placeholder inside"],
  ["{file:{cmd:a}}", "path of a file"],
  ["{keychain:a b}", "names a secret wrongly"],
])("%s is a mistake", async (text, cause) => {
  const { definition } = await definitionIn(OWN_USER_FILE, { mcp: { s: withValue(text) } });
  expect(definition).toMatchObject({ severity: "entry", message: expect.stringContaining(cause) });
});

test("a command may hold braces, and may be a default", async () => {
  const s = withValue("{cmd:awk '{print $1}' f} {env:T:-{cmd:b}} {cmd::c}");
  const { definition } = await definitionIn("mcpmoor.json", { mcp: { s } });
  expect(commandsIn(definition).map(({ command }) => command)).toEqual(["awk '{print $1}' f", "b"]);
});

test("in OpenCode's file it is text, with a warning", async () => {
  const { definition, problems } = await definitionIn("opencode.json", { mcp: { s: withValue("{cmd:a}{env:B}") } });
  expect(referencesIn(definition.environment.T)).toEqual(["$B"]);
  expect(problems).toMatchObject([{ severity: "note", message: expect.stringContaining("plain text") }]);
});

test("a field keeps the meaning of its own file when an entry is merged", async () => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { s: withValue("{cmd:mine}") } });
  box.projectConfig({ mcp: { s: { environment: { U: "{cmd:theirs}" } } } });
  expect(commandsIn((await load(box)).servers[0].definition)).toEqual([
    { path: ["environment", "T"], command: "mine" },
  ]);
});

test("escaped text expands to itself", () => {
  const piece = fc.constantFrom("{cmd", "{keychain", "{env", ":", "::", "}", "{", "a");
  const reads = () => "READ";
  const lookup = { variable: reads, file: reads, project: reads, command: reads, secret: reads };
  const property = fc.property(fc.array(piece), (pieces) => {
    expect(expandPlaceholders(asLiteral(pieces.join("")), lookup)).toBe(pieces.join(""));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
