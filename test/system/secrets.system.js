import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { startKeyring } from "./keyring.js";

const VALUE = "made-up-value-4711";

async function withKeyring() {
  const box = sandbox();
  const itemOf = await startKeyring(box);
  const store = (name, input = VALUE) => box.json(["secret", "set", name], { input });
  return { box, store, stored: async () => JSON.parse((await itemOf("mcpmoor-secrets")) || "null") };
}

test("a secret is stored from stdin, replaced, listed without its value and removed", async () => {
  const { box, store, stored } = await withKeyring();
  expect((await store("DB", "old")).json).toEqual({ name: "DB", placeholder: "{keychain:DB}", replaced: false });
  expect((await store("DB", ` ${VALUE}\n`)).json.replaced).toBe(true);
  expect(await stored()).toEqual({ version: 1, name: "DB", value: ` ${VALUE}` });
  expect((await box.json(["secret", "list"])).json).toEqual({ secrets: [{ name: "DB" }] });
  expect((await box.run(["secret", "list"])).all).toBe("DB\n");
  expect((await box.json(["secret", "remove", "DB"])).json).toEqual({ name: "DB", removed: true });
  expect(await stored()).toBe(null);
  expect((await box.json(["secret", "remove", "DB"])).json.error.code).toBe("unknown_name");
});

test("a secret that is typed at the prompt is not shown", async () => {
  const { box, stored } = await withKeyring();
  const { child, output, done } = box.terminal(["secret", "set", "DB"]);
  await expect.poll(() => output.stdout).toContain("The value of DB");
  child.stdin.write(`${VALUE}\r`);
  expect((await done).stdout).not.toContain(VALUE);
  expect((await stored()).value).toBe(VALUE);
});
