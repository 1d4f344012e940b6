import { rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { attach, talkative } from "../gateway/clients.js";
import { open } from "../library/open.js";
import { hasTerminal, sandbox } from "../support/sandbox.js";
import { asking, scripted } from "../support/servers.js";

function boxWith(permission, mcp) {
  const box = sandbox();
  const setRules = (rules) => box.userConfig({ mcp: mcp?.(box) ?? { s: asking(box.path("log")) }, permission: rules });
  setRules(permission);
  return { box, setRules, sent: (method) => box.lines("log").filter((line) => line.includes(`"${method}"`)) };
}

describe("a deny that arrives", () => {
  test("while a read waits for consent stops the read, however soon the answer comes", async () => {
    const { box, setRules, sent } = boxWith({ read: "ask" });
    const onPermission = () => setRules({ read: "deny" }) && "once";
    await expect((await open(box)).read("asking://news", { onPermission })).rejects.toMatchObject({ code: "denied" });
    expect(sent("resources/read")).toEqual([]);
  });

  test("while nobody answers ends the wait", async () => {
    const { box, setRules } = boxWith({ s_echo: "ask" });
    const { call } = await attach(box, { elicit: () => setRules({ s_echo: "deny" }) && new Promise(() => {}) });
    expect(await call("s_echo")).toMatchObject({ content: [{ text: expect.stringContaining("is denied") }] });
  });

  test.runIf(hasTerminal)("while a command's prompt is open stops that command", async () => {
    const { box, setRules, sent } = boxWith({ read: "ask" });
    const { child, output, done } = box.terminal(["read", "asking://news"]);
    await expect.poll(() => output.stdout).toContain("Allow this call?");
    setRules({ read: "deny" });
    child.stdin.write("\r");
    expect([(await done).code, sent("resources/read")]).toEqual([5, []]);
  });

  test("while the server starts keeps the call from being sent", async () => {
    const slow = (box) => ({ s: scripted({ delayMs: 2000, pids: box.path("pids"), log: box.path("log") }) });
    const { box, setRules, sent } = boxWith({}, slow);
    const calling = box.run(["call", "s_count"]);
    await expect.poll(() => box.lines("pids")).toHaveLength(1);
    setRules({ s_count: "deny" });
    expect([(await calling).code, sent("tools/call")]).toEqual([5, []]);
  });

  test.each(["library", "command"])("while a call of the %s runs cancels it at the server", async (front) => {
    const { box, setRules, sent } = boxWith({});
    const outcome =
      front === "library"
        ? (await open(box)).call("s_hold", { label: "x" }).catch((error) => error.toJSON())
        : box.json(["call", "s_hold", "label=x"]).then(({ json }) => json.error);
    await expect.poll(() => sent("tools/call")).toHaveLength(1);
    setRules({ s_hold: "deny" });
    expect(await outcome).toMatchObject({ code: "denied", hint: expect.stringContaining("already been sent") });
    await expect.poll(() => sent("notifications/cancelled")).toHaveLength(1);
  });

  test("ends a subscription", async () => {
    const { box, setRules, sent } = boxWith({});
    const { client, call, heard } = await attach(box);
    await client.subscribeResource({ uri: "asking://news" });
    await call("s_touch", { uri: "asking://news" });
    await expect.poll(() => heard).toContain("resources/updated");
    setRules({ read: "deny" });
    await expect.poll(() => sent("resources/unsubscribe")).toHaveLength(1);
    await call("s_touch", { uri: "asking://news" });
    expect(heard.filter((method) => method === "resources/updated")).toHaveLength(1);
  });

  test("while its entry is broken ends a subscription once that is mended", async () => {
    const keyed = (box) => ({ s: { ...asking(box.path("log")), environment: { KEY: `{file:${box.path("key")}}` } } });
    const { box, setRules, sent } = boxWith({}, keyed);
    box.write("key", "made-up");
    const { client, call, heard, ids } = await attach(box);
    await client.subscribeResource({ uri: "asking://news" });
    rmSync(box.path("key"));
    setRules({ read: "deny" });
    await ids();
    box.write("key", "made-up");
    await expect.poll(() => sent("resources/subscribe")).toHaveLength(2);
    await call("s_touch", { uri: "asking://news" });
    await expect.poll(() => sent("resources/unsubscribe").length).toBeGreaterThan(0);
    expect(heard).not.toContain("resources/updated");
  });
});

test("a withdrawn approval ends a running call", async () => {
  const box = sandbox();
  box.projectConfig({ mcp: { s: asking(box.path("log")) } });
  await box.run(["trust", "--yes"]);
  const host = await open(box);
  const onProgress = () => box.run(["trust", "--revoke"]);
  await expect(host.call("s_hold", { label: "x" }, { onProgress })).rejects.toMatchObject({ code: "pending_approval" });
});

test("an edit that does not concern a running call leaves it running", async () => {
  const { box, setRules } = boxWith({});
  const host = await open(box);
  let held;
  await new Promise((onProgress) => {
    held = host.call("s_hold", { label: "x" }, { onProgress });
  });
  setRules({ s_echo: "deny", s_hold: "ask" });
  await host.reload();
  await host.call("s_release");
  expect((await held).content[0].text).toBe("cancel");
});

test("a relative path is judged from the client's roots before the server gets them", async () => {
  const box = sandbox();
  const secret = box.write("~/private/key", "canary");
  const permission = { s_roots: { [`path=${secret}`]: "deny" } };
  box.write("~/.config/mcpmoor/mcpmoor.json", { mcp: { s: { ...talkative("modern"), roots: "client" } }, permission });
  const { text } = await attach(box, { roots: [pathToFileURL(box.path("~/private")).href] });
  expect(await text("s_roots", { path: "key" })).toContain("is denied");
  expect(await text("s_roots", { path: "other" })).toContain("/private");
});

test('"always" answers its own rule, and no other that a call reaches', async () => {
  const { box } = boxWith({ s_echo: { "label=secret": "ask", "label=plain": "ask" } });
  const reasons = [];
  const host = await open(box, { onPermission: ({ reason }) => reasons.push(reason) && "always" });
  for (const label of [["plain"], ["secret", "plain"], ["plain", "secret"]]) await host.call("s_echo", { label });
  expect(reasons).toEqual([expect.stringContaining("label=plain"), expect.stringContaining("label=secret")]);
});
