// The least that any Node client could do: start every server at once, list its tools, perhaps call one, and let it exit.
// Usage: floor.cjs CONFIG [SERVER TOOL ARGUMENTS_JSON]
const { spawn } = require("node:child_process");
const { readFileSync } = require("node:fs");

const [config, only, tool, args] = process.argv.slice(2);

for (const [name, { command }] of Object.entries(JSON.parse(readFileSync(config, "utf8")).mcp)) {
  if (only && name !== only) continue;
  const child = spawn(command[0], command.slice(1), { stdio: ["pipe", "pipe", "ignore"] });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const finish = (text) => {
    console.log(text);
    child.stdin.end();
  };
  const receive = ({ id, result }) => {
    if (id === 1) {
      send({ method: "notifications/initialized" });
      send({ id: 2, method: "tools/list" });
    } else if (id === 2 && tool)
      send({ id: 3, method: "tools/call", params: { name: tool, arguments: JSON.parse(args) } });
    else if (id === 2) finish(`${name} connected ${result.tools.length}`);
    else if (id === 3) finish(result.content[0].text);
  };
  let rest = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    for (const line of lines) receive(JSON.parse(line));
  });
  send({
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "floor", version: "1" } },
  });
}
