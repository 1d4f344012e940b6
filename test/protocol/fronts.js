import { once } from "node:events";
import { createInterface } from "node:readline";

const ENVELOPE = JSON.stringify({
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
  progressToken: 1,
});
const initialize = (protocolVersion) =>
  JSON.stringify({
    jsonrpc: "2.0",
    id: 0,
    method: "initialize",
    params: { protocolVersion, capabilities: {}, clientInfo: { name: "bare", version: "1" } },
  });

export const callText = (name, args, revision) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args}${revision === "2026-07-28" ? `,"_meta":${ENVELOPE}` : ""}}}`;

/** Sends lines to `mcp serve`, and gives the text of the answer that has id 1. */
export async function overStdio(box, line, revision = "2025-11-25") {
  const { child } = box.start(["serve"]);
  const lines = createInterface({ input: child.stdout });
  if (revision !== "2026-07-28") {
    child.stdin.write(`${initialize(revision)}\n`);
    await once(lines, "line");
  }
  child.stdin.end(`${line}\n`);
  for await (const answer of lines) if (JSON.parse(answer).id === 1) return answer;
}

/** The same over HTTP, to a gateway from `startHttp`. It gives the whole body. */
export async function overHttp({ url, headers: token }, body, revision = "2025-11-25") {
  const headers = { ...token, "content-type": "application/json", accept: "application/json, text/event-stream" };
  const post = (text, own) => fetch(url, { method: "POST", headers: { ...headers, ...own }, body: text });
  if (revision === "2026-07-28") {
    const { method, params } = JSON.parse(body);
    return (
      await post(body, { "mcp-protocol-version": revision, "mcp-method": method, "mcp-name": params.name })
    ).text();
  }
  const opened = await post(initialize(revision));
  await opened.text();
  return (await post(body, { "mcp-session-id": opened.headers.get("mcp-session-id") })).text();
}

/** JSON text without the white space between its tokens. */
export const compact = (json) => json.replace(/("(?:[^"\\]|\\.)*")|\s+/g, "$1");
