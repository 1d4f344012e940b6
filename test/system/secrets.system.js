import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { scriptedWorld } from "../auth/world.js";
import { OWN_USER_FILE } from "../config/support.js";
import { sandbox } from "../support/sandbox.js";
import { scripted } from "../support/servers.js";
import { startKeyring } from "./keyring.js";

const VALUE = "made-up-value-4711";

const giving = (WORD, entry) => scripted({ stderr: "I got $WORD" }, { environment: { WORD }, ...entry });
const variablesOf = async (box) => JSON.parse((await box.run(["call", "s_env"])).stdout).env;
const entryIn = (box, file) => JSON.parse(box.read(file)).mcp.s;
const COMMAND = ["--", ...scripted().command];

async function withKeyring(box = sandbox()) {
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

test.each([false, true])("a server gets a stored secret, which is then masked (shared: %s)", async (shared) => {
  const { box, store } = await withKeyring();
  box.beforeRemoval(() => box.run(["daemon", "stop"]));
  await store("DB");
  box.write(OWN_USER_FILE, { mcp: { s: giving("{keychain:DB}", { shared }) } });
  expect((await variablesOf(box)).WORD).toBe(VALUE);
  expect((await box.run(["call", "s_exit"])).stderr).toContain("I got ***");
});

test("a missing secret names the field, the file and the command that stores it", async () => {
  const { box } = await withKeyring();
  box.write(OWN_USER_FILE, { mcp: { s: giving("{keychain:DB}") } });
  expect((await box.json(["call", "s_env"])).json.error).toMatchObject({
    message: `The keychain has no secret DB, and "environment.WORD" (${OWN_USER_FILE}) needs it.`,
    hint: "Run: mcp secret set DB",
  });
});

test("without a keychain, the failure names the field and the file", async () => {
  const box = sandbox();
  box.env.DBUS_SESSION_BUS_ADDRESS = `unix:path=${box.path("no-bus")}`;
  box.write(OWN_USER_FILE, { mcp: { s: giving("{keychain:DB}") } });
  expect((await box.run(["call", "s_env"])).stderr).toContain(
    `"environment.WORD" (${OWN_USER_FILE}) needs the secret DB. The system keychain cannot be used`,
  );
});

test("a login takes its client secret from the keychain", async () => {
  const { box, server, logIn, whoami } = await scriptedWorld({ provider: { clients: { mine: VALUE } } });
  await (await withKeyring(box)).store("CLIENT");
  const oauth = { clientId: "mine", clientSecret: "{keychain:CLIENT}" };
  box.write(OWN_USER_FILE, { mcp: { app: { ...server.entry, oauth } } });
  await logIn();
  expect(await whoami()).toBe("ada");
});

test("secret remove completes the stored names", async () => {
  const { box, store } = await withKeyring();
  await store("DB");
  expect((await box.run(["__complete", "--", "secret", "remove", ""])).stdout).toContain("DB");
});

test.each([
  ["y", "{keychain:API_TOKEN}"],
  ["n", VALUE],
])("add offers to move a literal secret, and after %s writes %s", async (answer, written) => {
  const { box } = await withKeyring();
  const { child, output, done } = box.terminal(["add", "s", "-s", "user", "--env", `API_TOKEN=${VALUE}`, ...COMMAND]);
  await expect.poll(() => output.stdout).toContain("keychain?");
  child.stdin.write(answer);
  expect((await done).code).toBe(0);
  expect(entryIn(box, OWN_USER_FILE).environment.API_TOKEN).toBe(written);
  expect((await variablesOf(box)).API_TOKEN).toBe(VALUE);
});

test("add --keychain in a project allows the secret there, and never a guarded variable", async () => {
  const { box } = await withKeyring();
  const { json } = await box.json(["add", "s", "-s", "project", "--keychain", "-e", `GH_TOKEN=${VALUE}`, ...COMMAND]);
  expect(json).toMatchObject({ keychain: ["MCP_GH_TOKEN"], servers: [{ status: "connected" }] });
  expect(box.read("mcpmoor.json")).not.toContain(VALUE);
  expect((await variablesOf(box)).GH_TOKEN).toBe(VALUE);
});

test("a move takes only the secret's part of a value, and overwrites no other secret", async () => {
  const { box, store } = await withKeyring();
  await store("DATABASE_URL", "someone else's");
  const url = `postgres://me:${VALUE}@db.test/a`;
  await box.run(["add", "s", "-s", "user", "--keychain", "-e", `DATABASE_URL=${url}`, ...COMMAND]);
  expect(entryIn(box, OWN_USER_FILE).environment.DATABASE_URL).toBe(
    "postgres://me:{keychain:S_DATABASE_URL}@db.test/a",
  );
  expect((await variablesOf(box)).DATABASE_URL).toBe(url);
});

function inCursor(box, file = "~/.cursor/mcp.json") {
  const [command, ...args] = scripted().command;
  box.write(file, { mcpServers: { s: { command, args, env: { API_TOKEN: VALUE } } } });
}

test("import stores nothing until the change is accepted", async () => {
  const { box, stored } = await withKeyring();
  inCursor(box);
  const { child, output, done } = box.terminal(["import", "cursor"]);
  await expect.poll(() => output.stdout).toContain("keychain?");
  child.stdin.write("y");
  await expect.poll(() => output.stdout).toContain("Make this change?");
  expect([output.stdout, await stored()]).toEqual([expect.stringContaining("{keychain:API_TOKEN}"), null]);
  child.stdin.write("y");
  await done;
  expect((await stored()).value).toBe(VALUE);
});

test("import --keychain copies a project's entry that its secret held back, and can be repeated", async () => {
  const { box } = await withKeyring();
  inCursor(box, ".cursor/mcp.json");
  expect((await box.json(["import", "all", "--keychain"])).json.keychain).toEqual(["API_TOKEN"]);
  expect((await box.json(["import", "all", "--keychain"])).json.present).toEqual(["s"]);
  await box.run(["trust", "--yes"]);
  expect((await variablesOf(box)).API_TOKEN).toBe(VALUE);
});

test.skipIf(spawnSync("pass", ["version"]).status !== 0)("a server gets a password from pass", async () => {
  const box = sandbox();
  box.env.GNUPGHOME = box.path("~/gnupg");
  mkdirSync(box.env.GNUPGHOME, { mode: 0o700 });
  const run = async (line, input = "") =>
    expect(await box.spawn("sh", ["-c", line], { input }).done).toMatchObject({ code: 0 });
  box.beforeRemoval(() => run("gpgconf --kill gpg-agent"));
  await run("gpg --batch --passphrase '' --quick-generate-key test@example.test future-default");
  await run("pass init test@example.test && pass insert --multiline db", `${VALUE}\nuser: me\n`);
  await run("gpgconf --kill gpg-agent");
  box.write(OWN_USER_FILE, { mcp: { s: giving("{cmd:pass show db | head -n 1}") } });
  expect((await variablesOf(box)).WORD).toBe(VALUE);
});
