import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request as httpRequest } from "node:http";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const REVISION = "2025-11-25";
const START_MS = 60_000;

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts a program that serves MCP at `path` on `port`, and gives a bare client of it on kept connections. */
export async function connectOverHttp({ argv, cwd, env }, { port, path = "/mcp", headers: more = () => ({}) }) {
  const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: "ignore", detached: true });
  const exited = once(child, "exit");
  // It drops an idle connection before any server would.
  const agent = new Agent({ keepAlive: true, timeout: 3000 });
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const post = (message) =>
    new Promise((resolve, reject) => {
      const options = { host: "127.0.0.1", port, path, method: "POST", agent, headers };
      const onResponse = (response) => {
        let body = "";
        response.setEncoding("utf8").on("data", (text) => {
          body += text;
        });
        response.on("end", () => resolve({ response, body }));
      };
      httpRequest(options, onResponse)
        .on("error", reject)
        .end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    });
  let lastId = 0;
  const request = async (method, params) => {
    const { response, body } = await post({ id: ++lastId, method, params });
    if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}: ${body}`);
    if (method === "initialize" && response.headers["mcp-session-id"])
      headers["mcp-session-id"] = response.headers["mcp-session-id"];
    return JSON.parse(body.startsWith("{") ? body : body.slice(body.lastIndexOf("data: {") + "data: ".length));
  };
  const close = () => {
    agent.destroy();
    if (child.exitCode === null) process.kill(-child.pid);
    return exited;
  };

  const greeting = { protocolVersion: REVISION, capabilities: {}, clientInfo: { name: "bare", version: "1" } };
  for (const until = Date.now() + START_MS; ; await sleep(100)) {
    try {
      Object.assign(headers, more());
      await request("initialize", greeting);
      break;
    } catch (error) {
      if (Date.now() < until && child.exitCode === null) continue;
      await close();
      throw new Error(`${argv.join(" ")} did not start.`, { cause: error });
    }
  }
  headers["mcp-protocol-version"] = REVISION;
  await post({ method: "notifications/initialized" });
  return { pid: child.pid, request, close };
}
