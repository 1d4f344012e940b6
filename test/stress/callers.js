// Bare clients of each front, which can do what an SDK would not: vanish, and stop reading. Each gives
// `call(name, args, manner)`, where the manner is "plain", "cancel", "vanish" or "stall", and hands all that it
// receives to `hear`.
import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const ACT_AFTER_MS = 150;
const STALL_MS = 1500;
const CAPABILITIES = { elicitation: {} };
const clientInfo = { name: "bare", version: "1" };
const INITIALIZE = {
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: CAPABILITIES, clientInfo },
};
const lineOf = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
const answerFor = (word) => ({ action: "accept", content: { word } });
const callOf = (id, name, args, meta) => ({
  id,
  method: "tools/call",
  params: { name, arguments: args, _meta: { progressToken: id, ...meta } },
});
const cancelOf = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });

async function stall(stream) {
  stream.pause();
  await sleep(STALL_MS);
  stream.resume();
}

export function stdioCaller(box, word, hear) {
  const waiting = new Map();
  let lastId = 0;
  let child;
  const send = (message) => child.stdin.write(`${lineOf(message)}\n`);
  const start = () => {
    ({ child } = box.start(["serve"]));
    child.stdout.removeAllListeners("data");
    createInterface({ input: child.stdout }).on("line", (line) => {
      hear(line);
      const { id, method } = JSON.parse(line);
      if (method === "elicitation/create") send({ id, result: answerFor(word) });
      else if (!method) waiting.get(id)?.();
    });
    send({ id: 0, ...INITIALIZE });
  };
  start();
  return {
    get pid() {
      return child.pid;
    },
    async call(name, args, manner) {
      const id = ++lastId;
      const answered = new Promise((resolve) => waiting.set(id, resolve));
      send(callOf(id, name, args));
      if (manner === "stall") await stall(child.stdout);
      if (manner === "plain" || manner === "stall") await answered;
      else await sleep(ACT_AFTER_MS);
      waiting.delete(id);
      if (manner === "cancel") send(cancelOf(id));
      if (manner !== "vanish") return;
      child.stdout.destroy();
      child.kill("SIGKILL");
      start();
    },
    close: () => Promise.all([once(child, "exit"), child.stdin.end()]),
  };
}

export function httpCaller({ url, headers }, isModern, word, hear) {
  let lastId = 0;
  let session;
  const post = async (message, signal) => {
    const own = isModern
      ? { "mcp-protocol-version": "2026-07-28", "mcp-method": message.method, "mcp-name": message.params.name }
      : session && { "mcp-session-id": session };
    const options = { method: "POST", signal, headers: { ...headers, ...own, "content-type": "application/json" } };
    const sent = request(url, options).on("error", () => {});
    return (await once(sent.end(lineOf(message)), "response"))[0].on("error", () => {});
  };
  /** Gives the answer. */
  const read = async (response) => {
    let answer;
    let unfinished = "";
    const take = async (line) => {
      const json = line.replace(/^data: /, "");
      if (!json.startsWith("{")) return;
      hear(json);
      const message = JSON.parse(json);
      if (message.method === "elicitation/create") (await post({ id: message.id, result: answerFor(word) })).resume();
      else if (!message.method) answer = message;
    };
    for await (const text of response.setEncoding("utf8")) {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop();
      for (const line of lines) await take(line);
    }
    await take(unfinished);
    return answer;
  };
  const envelope = isModern && {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
    "io.modelcontextprotocol/logLevel": "debug",
  };
  return {
    async call(name, args, manner) {
      if (!isModern) session ??= (await post({ id: 0, ...INITIALIZE })).resume().headers["mcp-session-id"];
      const message = callOf(++lastId, name, args, envelope);
      const hangsUp = manner === "vanish" || (manner === "cancel" && isModern);
      const signal = hangsUp ? AbortSignal.timeout(ACT_AFTER_MS) : undefined;
      const exchange = async (more) => {
        const response = await post({ ...message, params: { ...message.params, ...more } }, signal);
        if (manner === "stall") await sleep(STALL_MS);
        if (manner === "cancel" && !isModern) (await post(cancelOf(message.id))).resume();
        const { inputRequests, requestState } = (await read(response))?.result ?? {};
        if (!inputRequests) return;
        const inputResponses = Object.fromEntries(Object.keys(inputRequests).map((key) => [key, answerFor(word)]));
        await exchange({ inputResponses, requestState });
      };
      await exchange().catch((error) => {
        if (!signal?.aborted) throw error;
      });
      if (manner === "vanish") session = undefined;
    },
    close() {},
  };
}

/** Each call is a command of its own, which shows its traffic. */
export function daemonCaller(box, hear) {
  return {
    async call(name, args, manner) {
      const { child, output, done } = box.start(["call", name, "--verbose", "--args", JSON.stringify(args)], {
        input: "",
      });
      if (manner !== "plain") {
        await Promise.race([once(child.stderr, "data"), done]);
        child.kill({ cancel: "SIGINT", vanish: "SIGKILL", stall: "SIGSTOP" }[manner]);
        if (manner === "stall") await sleep(STALL_MS).then(() => child.kill("SIGCONT"));
      }
      await done;
      hear(output.stdout + output.stderr);
    },
    close() {},
  };
}
