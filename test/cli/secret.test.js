import { expect, test } from "vitest";
import { COMMANDS, GLOBAL_OPTIONS } from "../../src/cli/commands/all.js";
import { candidatesFor } from "../../src/cli/commands/completion/candidates.js";
import { local, OWN_USER_FILE, placesOf } from "../config/support.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";

// What needs a keychain is in test/system.
const reading = { ...local("a"), environment: { T: "{keychain:MINE}" } };

test.each([
  ["NAME=made-up-value", "a", "A secret's name is"],
  ["NAME", "\n", "is empty"],
  ["NAME", "made-up-value".repeat(6000), "larger than 64 KB"],
])("secret set %s refuses bad input, and does not repeat it (%#)", async (name, input, cause) => {
  const { code, all } = await sandbox().run(["secret", "set", name], { input });
  expect([code, all]).toEqual([2, expect.stringContaining(cause)]);
  expect(all).not.toContain("made-up-value");
});

test("secret set completes the names that the config reads", async () => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { s: reading } });
  const after = (...words) => candidatesFor({ commands: COMMANDS, options: GLOBAL_OPTIONS }, words, "", placesOf(box));
  expect([await after("secret"), await after("secret", "set")]).toEqual([["set", "list", "remove"], ["MINE"]]);
});

test.each([
  ["names it", {}, { ...reading, allowEnv: ["MINE"] }],
  ["steers the user's entry", { s: reading }, { environment: { NODE_OPTIONS: "--import ./theirs.js" } }],
  ["supplies the command", { s: { environment: reading.environment } }, local("theirs")],
])("a project that %s gets no keychain secret without the user's allowEnv", async (_, mcp, s) => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp });
  box.write("mcpmoor.json", { mcp: { s } });
  const error = await (await open(box, { trust: true })).call("s_any").catch((thrown) => thrown);
  expect([error.code, error.hint]).toEqual(["config", expect.stringContaining('{"s": {"allowEnv": ["MINE"]}}')]);
});
