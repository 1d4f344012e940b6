import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { puppet } from "./bare-client.js";
import { startHttp } from "./clients.js";

async function gatewayFor(s) {
  const box = sandbox();
  box.userConfig({ mcp: { s } });
  const { url, headers: token } = await startHttp(box);
  return async (headers, message) => {
    const options = {
      method: message ? "POST" : "GET",
      headers: { ...token, "content-type": "application/json", ...headers },
    };
    const whole = (one) => ({ jsonrpc: "2.0", ...one });
    const body = message && JSON.stringify(Array.isArray(message) ? message.map(whole) : whole(message));
    return (await once(request(url, options).end(body), "response"))[0];
  };
}

test("a client whose connection broke gets its question and its result when it resumes", async () => {
  const send = await gatewayFor(puppet());
  const params = { protocolVersion: "2025-11-25", capabilities: { elicitation: {} } };
  const opened = (await send({}, { id: 0, method: "initialize", params })).resume();
  const session = { "mcp-session-id": opened.headers["mcp-session-id"] };
  const question = { id: 1, method: "elicitation/create", params: { message: "Who?", requestedSchema: {} } };
  const call = { id: 1, method: "tools/call", params: { name: "s_say", arguments: { messages: [question] } } };
  const broken = await send(session, call);
  const [, lastEventId] = /^id: (\S+)\nretry: \d+\ndata: \n\n/.exec(await once(broken, "data"));
  broken.destroy();

  let events = "";
  const resumed = (await send({ ...session, "last-event-id": lastEventId })).on("data", (chunk) => {
    events += chunk;
  });
  const ended = once(resumed, "end");
  await expect.poll(() => events).toContain("[s] Who?");
  (await send(session, { id: JSON.parse(/data: (.+)/.exec(events)[1]).id, result: { action: "decline" } })).resume();
  await ended;
  expect(events).toMatch(/"id":1,"result":.*decline/);
  expect((await send({ ...session, "last-event-id": lastEventId })).resume().statusCode).toBe(400);
  // The answer to one of these could not be told from the other's.
  expect((await send(session, [call, call])).resume().statusCode).toBe(400);
});

test("a call whose Mcp-Param header does not agree with its body is refused", async () => {
  const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  const send = await gatewayFor(puppet({ tools: [{ name: "run", inputSchema }] }));
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const outcome = async (header, region) => {
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "s_run" };
    const call = { id: 1, method: "tools/call", params: { name: "s_run", arguments: { region }, _meta } };
    const response = await send({ ...headers, ...(header && { "mcp-param-region": header }) }, call);
    return `${response.statusCode} ${JSON.parse(await text(response)).error?.code ?? "ok"}`;
  };
  const agreeing = [outcome("us", "us"), outcome("=?base64?w6k=?=", "é"), outcome()];
  expect(await Promise.all(agreeing)).toEqual(Array(3).fill("200 ok"));
  const others = [outcome("eu", "us"), outcome(undefined, "us"), outcome("eu"), outcome("=?base64?w6k?=", "é")];
  expect(await Promise.all(others)).toEqual(Array(4).fill("400 -32020"));
});
