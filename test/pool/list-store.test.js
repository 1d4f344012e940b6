import { readdirSync, renameSync, statSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { parseExact, stringifyExact } from "../../src/base/exact-json.js";
import { findPlaces } from "../../src/base/places.js";
import { Snapshot } from "../../src/host/snapshot.js";
import { Redactor } from "../../src/output/redact.js";
import { ListStore } from "../../src/pool/list-store.js";
import { judge } from "../permission/judge.js";
import { sandbox } from "../support/sandbox.js";
import { tool } from "../support/servers.js";

const DATA = "~/.local/share/mcpmoor";
const LISTS = { tools: [tool("a")], offerings: {} };
const LOCAL = { type: "local", command: ["server"] };
const REMOTE = { type: "remote", url: "http://127.0.0.1:9/mcp" };
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000);

/** The store as a new process would open it, with the key of one entry. Nothing is started or contacted. */
async function open(box, entry = LOCAL, { env, cwd = ".", client } = {}) {
  box.userConfig({ mcp: { s: entry } });
  const places = findPlaces(box.path(cwd), { ...box.env, ...env });
  const snapshot = await Snapshot.take(places, { trust: true });
  const launch = { ...snapshot.launch(snapshot.entry("s")), client };
  const redactor = new Redactor();
  const store = new ListStore(places, redactor);
  const key = await store.keyOf(launch);
  await store.saved;
  const write = (lists = LISTS, isPrivate = false) => {
    store.write(key, lists, launch, isPrivate);
    return store.saved;
  };
  return { key, redactor, write, read: () => store.read(key)?.lists, file: box.path(`${DATA}/lists/${key}.jsonl`) };
}

test("lists come back with the digits of their numbers", async () => {
  const box = sandbox();
  const text = '{"tools":[{"name":"a\\nb","inputSchema":{"maximum":18446744073709551615,"minimum":1.0}}]}';
  await (await open(box)).write(parseExact(text));
  expect(stringifyExact((await open(box)).read())).toBe(text);
});

test.skipIf(process.platform === "win32")("the files are private", async () => {
  const box = sandbox();
  const { write, file } = await open(box);
  await write();
  const modes = [file, `${DATA}/lists-key.json`, `${DATA}/lists`].map((path) => statSync(box.path(path)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600, 0o700]);
});

test("another variable, file, folder or client has another key, and another terminal does not", async () => {
  const box = sandbox();
  const entry = { ...LOCAL, environment: { A: "{env:A}", B: `{file:${box.write("b", "1")}}` } };
  const keyOf = async (options) => (await open(box, entry, { env: { A: "1" }, ...options })).key;
  box.write("sub/file", "");
  const first = await keyOf();
  expect(await keyOf({ env: { A: "1", TERM: "vt100", XDG_SESSION_ID: "7", UNRELATED: "x" } })).toBe(first);
  const others = [
    await keyOf({ env: { A: "2" } }),
    await keyOf({ cwd: "sub" }),
    await keyOf({ client: { sampling: {} } }),
    box.write("b", "2") && (await keyOf()),
  ];
  expect(new Set([first, ...others]).size).toBe(5);
});

test("a key cannot be worked out from the entry and its variables", async () => {
  const box = sandbox();
  const first = await open(box);
  box.write(`${DATA}/lists-key.json`, "");
  expect((await open(box)).key).not.toBe(first.key);
});

test.each([
  ["cut short", (text) => text.slice(0, -10)],
  ["edited", (text) => text.replace('"name":"a"', '"name":"b"')],
  ["of a newer version", (text) => text.replace('"version":1', '"version":2')],
  ["empty", () => ""],
])("a file that is %s is a miss", async (_, change) => {
  const box = sandbox();
  const { write, read, file } = await open(box);
  await write();
  expect(read()).toEqual(LISTS);
  box.write(file, change(box.read(file)));
  expect(read()).toBeUndefined();
});

test("one server's file does not pass for another's", async () => {
  const box = sandbox();
  const [local, remote] = [await open(box), await open(box, REMOTE)];
  await local.write();
  renameSync(local.file, remote.file);
  expect(remote.read()).toBeUndefined();
});

test("lists that repeat a secret are not stored, and their older file goes", async () => {
  const box = sandbox();
  const { write, redactor, file } = await open(box);
  await write();
  redactor.add('to"ken-1');
  await write({ ...LISTS, instructions: 'Your token is to"ken-1.' });
  expect(box.exists(file)).toBe(false);
});

test("a private list is stored, unless a header helper chooses the account", async () => {
  const box = sandbox();
  const [plain, helped] = [await open(box, REMOTE), await open(box, { ...REMOTE, headersHelper: "helper" })];
  await Promise.all([plain.write(LISTS, true), helped.write(LISTS, true)]);
  expect([plain.read(), helped.read()]).toEqual([LISTS, undefined]);
});

test("only the 500 newest files are kept, and none for over 30 days", async () => {
  const box = sandbox();
  const { write, read, file } = await open(box);
  const aged = (name, days) => utimesSync(box.write(`${DATA}/lists/${name}`, ""), daysAgo(days), daysAgo(days));
  const names = () => readdirSync(box.path(`${DATA}/lists`));
  aged("ancient", 31);
  await write();
  expect(names()).toHaveLength(1);

  utimesSync(file, daysAgo(31), daysAgo(31));
  expect(read()).toBeUndefined();
  for (let at = 0; at < 500; at++) aged(`other-${at}`, at === 0 ? 2 : 1);
  await write();
  expect(names()).toHaveLength(500);
  expect(names()).not.toContain("other-0");
  expect(read()).toEqual(LISTS);
});

test("an agent cannot name the files in a path argument", async () => {
  const box = sandbox();
  const { write, file } = await open(box);
  await write();
  const verdict = await judge(box, undefined, undefined, { name: "t", isDelegated: true });
  for (const path of [file, `${DATA}/lists/new.jsonl`, `${DATA}/lists-key.json`])
    expect(await verdict({ path }), path).toBe("deny");
});

test("a shared server's key does not depend on the secrets that its caller has learnt", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: { ...LOCAL, shared: true } } });
  const places = findPlaces(box.project, box.env);
  const redactor = new Redactor();
  const snapshot = await Snapshot.take(places, { redactor });
  const store = new ListStore(places, redactor);
  const key = () => store.keyOf(snapshot.launch(snapshot.entry("s")));
  const before = await key();
  redactor.add("made-up-4711");
  expect(await key()).toBe(before);
  await store.saved;
});
