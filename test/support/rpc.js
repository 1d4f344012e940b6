import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** A bare JSON-RPC client on a child's stdio, whose own cost is too small to blur a measurement. */
export async function connect({ argv, cwd, env }) {
  const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const waiting = new Map();
  const answers = { repeated: 0 };
  let nextId = 0;
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (message.method) return;
    if (!waiting.has(message.id)) answers.repeated++;
    waiting.get(message.id)?.(message);
    waiting.delete(message.id);
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = (method, params) =>
    new Promise((resolve) => {
      waiting.set(++nextId, resolve);
      send({ id: nextId, method, params });
    });
  await request("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bare", version: "1" },
  });
  send({ method: "notifications/initialized" });
  const { tools } = (await request("tools/list", {})).result;
  const close = () => Promise.all([once(child, "close"), child.stdin.end()]);
  return { pid: child.pid, tools, request, answers, close };
}
