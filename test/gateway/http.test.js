import { statSync } from "node:fs";
import { request } from "node:http";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";
import { startHttp, talkative } from "./clients.js";

const INITIALIZE = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
});

/** `fetch` would not send a Host header of our choosing. */
const statusOf = (url, headers, body = INITIALIZE) =>
  new Promise((resolve, reject) => {
    const common = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    request(url, { method: "POST", headers: { ...common, ...headers } }, (response) =>
      resolve(response.resume().statusCode),
    )
      .on("error", reject)
      .end(body);
  });

test("the port asks for its token and its own name, and the gateway never connects to itself", async () => {
  const box = sandbox();
  const s = scripted({ tools: [tool("args")] });
  box.userConfig({ mcp: { s } });
  const { url, headers, tokenFile, attach, child, done } = await startHttp(box, "0", "--allow-host", "tools.test");
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  const statuses = await Promise.all([
    statusOf(url, headers),
    statusOf(url, { ...headers, host: "tools.test" }),
    statusOf(url, {}),
    statusOf(url, { authorization: "Bearer wrong" }),
    statusOf(url, { ...headers, host: "other.test" }),
    statusOf(url, { ...headers, origin: "https://other.test" }),
    statusOf(url, { ...headers, origin: "null" }),
    statusOf(url, headers, "{"),
    statusOf(url, { ...headers, "mcp-session-id": "gone" }),
  ]);
  expect(statuses).toEqual([200, 200, 401, 401, 403, 403, 403, 400, 404]);

  box.userConfig({ mcp: { s, self: { type: "remote", url, headers }, later: s } });
  const { ids, text } = await attach();
  await expect.poll(ids).toEqual(["s_args", "later_args"]);
  expect(await text("self_s_args")).toContain("is this gateway");

  const { port } = new URL(url);
  const [busy, open] = await Promise.all([
    box.run(["serve", "--http", port]),
    box.run(["serve", "--http", "0", "--host", "0.0.0.0", "--no-token"]),
  ]);
  expect(busy).toMatchObject({ code: 2, stderr: expect.stringContaining("in use") });
  expect(open).toMatchObject({ code: 2, stderr: expect.stringContaining("--no-token") });
  child.kill();
  const { code, all } = await done;
  expect(code).toBe(143);
  expect(all).not.toContain(headers.authorization.slice(7));
});

test("a question reaches only the client whose call raised it", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { old: talkative("legacy"), new: talkative("modern") }, permission: { old_state: "ask" } });
  const gateway = await startHttp(box);
  const bothAsked = withResolvers();
  const asked = [];
  const person =
    (name) =>
    async ({ message }) => {
      if (asked.push([name, message]) === 2) bothAsked.resolve();
      await bothAsked.promise;
      return { action: "accept", content: message.startsWith("Allow") ? { decision: "always" } : { name, age: 1 } };
    };
  const [first, second] = await Promise.all([
    gateway.attach({ elicit: person("first") }),
    gateway.attach({ era: "modern", elicit: person("second") }),
  ]);
  const answers = await Promise.all([
    first.text("new_greet", { message: "1" }),
    second.text("new_greet", { message: "2" }),
  ]);
  expect(answers.map((answer) => JSON.parse(answer).content.name)).toEqual(["first", "second"]);
  expect(asked.sort()).toEqual([
    ["first", "[new] 1"],
    ["second", "[new] 2"],
  ]);

  // An older server does not say which call is asking.
  const stop = new AbortController();
  await new Promise((onprogress) => second.call("old_wait", {}, { signal: stop.signal, onprogress }).catch(() => {}));
  expect(JSON.parse(await first.text("old_greet")).action).toBe("cancel");
  stop.abort();

  await second.call("old_state");
  await first.call("old_state");
  expect(asked.slice(2), '"always" holds').toEqual([["second", expect.stringContaining("Allow old_state?")]]);
});

function withResolvers() {
  const pair = {};
  pair.promise = new Promise((resolve) => {
    pair.resolve = resolve;
  });
  return pair;
}

test("a consent is good once, and only for the arguments that were shown", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted() }, permission: { s_echo: "ask" } });
  const { client } = await (await startHttp(box, "0", "--no-token")).attach({
    era: "modern",
    elicit: () => ({ action: "decline" }),
  });
  const send = (text, rest) =>
    client.callTool({ name: "s_echo", arguments: { text }, ...rest }, { allowInputRequired: true });
  const { requestState, inputRequests } = await send("shown");
  const inputResponses = { [Object.keys(inputRequests)[0]]: { action: "accept" } };

  expect(await send("other", { inputResponses })).toMatchObject({ resultType: "input_required" });
  await expect(send("other", { inputResponses, requestState })).rejects.toThrow("requestState");
  expect((await send("shown", { inputResponses, requestState })).content[0].text).toBe("shown");
  await expect(send("shown", { inputResponses, requestState })).rejects.toThrow("requestState");
});

test("a gateway that is stopped answers the calls that were under way", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { notes: talkative("legacy") } });
  const { attach, child, done } = await startHttp(box);
  const { call } = await attach();
  expect(await call("notes_wait", {}, { onprogress: () => child.kill() })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("gateway was stopped") }],
  });
  expect((await done).code).toBe(143);
});
