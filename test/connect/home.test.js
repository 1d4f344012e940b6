import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

const PRINT = 'console.error(process.argv.slice(2).join(" ")); process.exit(1)';

/** The words that the program was given, with HOME for the home folder. */
async function received(box, command) {
  box.userConfig({ mcp: { s: { type: "local", command } } });
  return (await box.json(["list"])).json.servers[0].error.stderr.replaceAll(box.home, "HOME");
}

test("~/ at the start of an argument or of a flag's value is the home folder", async () => {
  const box = sandbox();
  box.write("~/server.mjs", PRINT);
  const command = [process.execPath, "~/server.mjs", "~", "--data=~/notes", "a~/b", "~other/c", "pkg@~1.2"];
  expect(await received(box, command)).toBe("HOME --data=HOME/notes a~/b ~other/c pkg@~1.2");
});

test.skipIf(process.platform === "win32").each([
  ["ssh", ["host", "~/server"], "host ~/server"],
  ["bash", ["-lc", "~/server", "~/notes"], "-lc ~/server HOME/notes"],
])("~/ is left in a word that %s gives to a shell", async (name, args, words) => {
  const box = sandbox();
  chmodSync(box.write(`~/bin/${name}`, `#!/usr/bin/env node\n${PRINT}`), 0o755);
  expect(await received(box, [`~/bin/${name}`, ...args])).toBe(words);
});
