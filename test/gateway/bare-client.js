import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT, sandbox } from "../support/sandbox.js";

/** A config entry for fixtures/servers/puppet.js. */
export const puppet = (options = {}, entry = {}) => ({
  type: "local",
  command: [process.execPath, join(ROOT, "fixtures/servers/puppet.js"), JSON.stringify(options)],
  ...entry,
});

export const APPS = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };

/** Starts `mcp serve` on this config. */
export function bareClient(config, { args = [], ...options } = {}) {
  const box = sandbox();
  box.userConfig(typeof config === "function" ? config(box) : config);
  return clientOf(box, box.start(["serve", ...args]), options);
}

/**
 * A client that shows each message as it came. `answers` has its results by method, and a request of any other method
 * stays open.
 */
export async function clientOf(box, { child }, { revision = "2025-11-25", capabilities = {}, answers = {} } = {}) {
  const isModern = revision === "2026-07-28";
  const envelope = isModern && {
    "io.modelcontextprotocol/protocolVersion": revision,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const waiting = new Map();
  const received = [];
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (!message.method) return waiting.get(message.id)(message);
    received.push(message);
    if (answers[message.method]) send({ id: message.id, result: answers[message.method] });
  });
  const request = (method, params = {}) =>
    new Promise((resolve) => {
      waiting.set(waiting.size, resolve);
      send({ id: waiting.size - 1, method, params: { ...params, _meta: { ...envelope, ...params._meta } } });
    });
  const result = async (method, params) => {
    const answer = await request(method, params);
    if (answer.error) throw new Error(answer.error.message);
    return answer.result;
  };
  const greeting = await (isModern
    ? request("server/discover")
    : request("initialize", { protocolVersion: revision, capabilities, clientInfo: { name: "bare", version: "1" } }));
  if (!isModern) send({ method: "notifications/initialized" });
  return {
    box,
    greeting,
    send,
    request,
    result,
    /** The params of each request or notification of this method so far. */
    heard: (method) => received.filter((message) => message.method === method).map(({ params }) => params),
    received,
    names: async () => (await result("tools/list")).tools.map(({ name }) => name),
    /** Calls a tool that returns JSON as text. */
    data: async (name, args = {}, _meta = {}) =>
      JSON.parse((await result("tools/call", { name, arguments: args, _meta })).content[0].text),
  };
}
