// Usage: relay.js PORT SOCKET PROGRAM [ARG…]
// Runs the program in this network namespace, where PORT on loopback leads to the Unix socket.
import { execFileSync, spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [port, socket, program, ...args] = process.argv.slice(2);
execFileSync("ip", ["link", "set", "lo", "up"], { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });
createServer((client) => pipeline(client, connect(socket), client, () => {})).listen(port, "127.0.0.1", () => {
  const child = spawn(program, args, { stdio: "inherit" });
  process.on("SIGTERM", () => child.kill());
  child.on("exit", (code) => process.exit(code ?? 1));
});
