export const MODERN = "2026-07-28";
const META = "io.modelcontextprotocol/";
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON in which a long integer is a BigInt, so that no digit is lost. */
function parse(text) {
  const marked = text.replace(STRING_OR_NUMBER, (token) => (/^\d{16,}$/.test(token) ? `{"$n":"${token}"}` : token));
  return JSON.parse(marked, (_, value) => (value?.$n ? BigInt(value.$n) : value));
}

function stringify(message) {
  const marked = JSON.stringify(message, (_, value) => (typeof value === "bigint" ? { $n: `${value}` } : value));
  return marked.replace(/\{"\$n":"(\d+)"\}/g, "$1");
}

/**
 * A JSON-RPC client of either era, on no SDK, that gives each message as it came. It makes one request at a time.
 * `answer` gives the result for each of the server's own requests.
 */
export async function rawClient(wire, { revision = "2025-11-25", capabilities = {}, answer } = {}) {
  const isModern = revision === MODERN;
  const clientInfo = { name: "raw", version: "1" };
  const envelope = {
    [`${META}protocolVersion`]: revision,
    [`${META}clientInfo`]: clientInfo,
    [`${META}clientCapabilities`]: capabilities,
  };
  let agreed = isModern ? revision : undefined;
  let lastId = 0;
  let settle;
  /** The server's notifications and requests so far. */
  const heard = [];

  function send(message) {
    const { name, uri, taskId } = message.params ?? {};
    const headers = Object.entries({
      "mcp-protocol-version": agreed,
      ...(isModern && { "mcp-method": message.method, "mcp-name": name ?? uri ?? taskId }),
    });
    return wire.send(stringify({ jsonrpc: "2.0", ...message }), Object.fromEntries(headers.filter(([, is]) => is)));
  }

  wire.onRefusal = (status, body) => settle({ status, body });
  wire.onText = (text) => {
    const { jsonrpc: _, id, ...message } = parse(text);
    if (!message.method) return id === lastId || id == null ? settle(message) : undefined;
    heard.push(message);
    if (id !== undefined) send({ id, result: answer(message) });
  };

  /** Gives `{result}` or `{error}`. */
  async function request(method, params = {}) {
    const reply = new Promise((resolve) => {
      settle = resolve;
    });
    const sent = isModern ? { ...params, _meta: { ...envelope, ...params._meta } } : params;
    await send({ id: ++lastId, method, params: sent });
    return Promise.race([reply, wire.failed]);
  }

  const greeting = await (isModern
    ? request("server/discover")
    : request("initialize", { protocolVersion: revision, capabilities, clientInfo }));
  if (!isModern && greeting.result) {
    agreed = greeting.result.protocolVersion;
    await send({ method: "notifications/initialized" });
    wire.listen({ "mcp-protocol-version": agreed });
  }
  return { isModern, greeting, heard, request, answer, close: wire.close };
}
