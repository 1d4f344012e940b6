/** A JSON-RPC client that takes its params as text and keeps the text of each answer, so that it rounds no number. */
export async function rawClient({ stdin, lines, exited }) {
  const send = (message) => stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let current;
  let id = 0;
  lines.on("line", (line) => {
    const message = JSON.parse(line);
    if (message.method === "notifications/progress") current.progress.push(message.params);
    if (message.method === "elicitation/create") {
      current.questions.push(message.params);
      send({ id: message.id, result: current.answer });
    }
    if (!message.method && message.id === id) current.resolve({ ...message, line });
  });

  /** One request at a time. `answer` is given to each question that comes meanwhile. */
  async function request(method, params = "{}", answer = { action: "cancel" }) {
    const seen = { progress: [], questions: [] };
    const reply = new Promise((resolve) => {
      current = { ...seen, answer, resolve };
    });
    stdin.write(`{"jsonrpc":"2.0","id":${++id},"method":"${method}","params":${params}}\n`);
    return { ...(await Promise.race([reply, exited])), ...seen };
  }

  const clientInfo = { name: "raw", version: "1" };
  await request(
    "initialize",
    JSON.stringify({ protocolVersion: "2025-11-25", capabilities: { elicitation: {} }, clientInfo }),
  );
  send({ method: "notifications/initialized" });
  return {
    request,
    call: (name, args = "{}", answer = undefined) =>
      request("tools/call", `{"name":"${name}","arguments":${args},"_meta":{"progressToken":"p${id}"}}`, answer),
  };
}
