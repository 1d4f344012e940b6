// The least that any Node gateway could do: parse each message, renumber it and pass it on.
// Usage: relay.cjs stdio|PORT COMMAND…
const { spawn } = require("node:child_process");
const { createServer } = require("node:http");

const [front, program, ...args] = process.argv.slice(2);
const server = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
const waiting = new Map();
let lastId = 0;

function onMessages(stream, receive) {
  let rest = "";
  stream.setEncoding("utf8").on("data", (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    for (const line of lines) receive(JSON.parse(line));
  });
}

function pass(message, reply) {
  if (message.id !== undefined) {
    waiting.set(++lastId, { id: message.id, reply });
    message.id = lastId;
  }
  server.stdin.write(`${JSON.stringify(message)}\n`);
}

onMessages(server.stdout, (message) => {
  const request = waiting.get(message.id);
  waiting.delete(message.id);
  request?.reply(JSON.stringify({ ...message, id: request.id }));
});

if (front === "stdio") {
  onMessages(process.stdin, (message) => pass(message, (json) => process.stdout.write(`${json}\n`)));
  process.stdin.on("end", () => server.stdin.end());
} else {
  createServer((request, response) => {
    let body = "";
    request.setEncoding("utf8").on("data", (text) => {
      body += text;
    });
    request.on("end", () => {
      const message = JSON.parse(body);
      pass(message, (json) => response.setHeader("content-type", "application/json").end(json));
      if (message.id === undefined) response.writeHead(202).end();
    });
  }).listen(Number(front), "127.0.0.1");
}
