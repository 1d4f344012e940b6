import { expect, test } from "vitest";
import { BIN, sandbox } from "../support/sandbox.js";

/** Each way prints its own name. */
const WAYS = {
  spawn: 'once(spawn(node, [child, way], { stdio: "inherit" }), "close")',
  spawnByNumber: 'once(spawn(node, [child, way], { stdio: ["ignore", 1, 1] }), "close")',
  spawnByStream: 'once(spawn(node, [child, way], { stdio: ["ignore", process.stdout, "ignore"] }), "close")',
  spawnSync: 'spawnSync(node, [child, way], { stdio: ["ignore", "inherit", "inherit"] })',
  execSync: 'execSync([JSON.stringify(node), JSON.stringify(child), way].join(" "), { stdio: "inherit" })',
  execFileSync: 'execFileSync(node, [child, way], { stdio: "inherit" })',
  fork: 'once(fork(child, [way]), "close")',
  piped: "pipeAll(line)",
  writeSync: "writeSync(1, line)",
  write: "promisify(fs.write)(process.stdout.fd, line)",
  writeFileSync: "fs.writeFileSync(1, line)",
  byPath: 'fs.appendFileSync("/dev/stdout", line)',
  writeStream: 'once(fs.createWriteStream("", { fd: 1 }).end(line), "close")',
};

function withTool(body) {
  const box = sandbox();
  const child = box.write("child.cjs", 'console.log("<" + process.argv[2] + ">");');
  box.write(
    "~/.opencode/tools/noisy.js",
    `import { execFileSync, execSync, fork, spawn, spawnSync } from "node:child_process";
    import { once } from "node:events";
    import fs, { writeSync } from "node:fs";
    import { Readable } from "node:stream";
    import { promisify } from "node:util";
    const [node, child] = [process.execPath, ${JSON.stringify(child)}];
    function pipeAll(line) {
      const source = Readable.from([" ".repeat(100_000), line]);
      source.pipe(process.stdout);
      return once(source, "end");
    }
    export default { description: "Prints.", args: {}, async execute() { ${body}; return "done"; } };`,
  );
  return box;
}

const everyWay = Object.entries(WAYS)
  .map(([way, code]) => `{ const [way, line] = ["${way}", "<${way}>\\n"]; await ${code}; }`)
  .join("\n");
const waysIn = (text) => [...text.matchAll(/<(\w+)>/g)].map(([, way]) => way).sort();
const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const clientInfo = { name: "test", version: "1" };
const CALL = [
  { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } },
  { method: "notifications/initialized" },
  { id: 2, method: "tools/call", params: { name: "noisy", arguments: {} } },
]
  .map(line)
  .join("");

test("whichever way a tool or its child writes to stdout, mcp call prints the result alone", async () => {
  const { code, stdout, stderr } = await withTool(everyWay).run(["call", "noisy"]);
  expect({ code, stdout, ways: waysIn(stderr) }).toEqual({ code: 0, stdout: "done\n", ways: Object.keys(WAYS).sort() });
});

test.skipIf(process.platform === "win32")("the result still reaches a stdout that is a file", async () => {
  const box = withTool('writeSync(1, "noise")');
  await box.spawn("sh", ["-c", '"$0" "$1" call noisy > result', process.execPath, BIN], { input: "" }).done;
  expect(box.read("result")).toBe("done\n");
});

test("whichever way a tool or its child writes to stdout, the gateway's stream holds only messages", async () => {
  const { child, output, done } = withTool(everyWay).start(["serve"]);
  child.stdin.write(CALL);
  await expect.poll(() => output.stdout).toContain('"id":2');
  child.stdin.end();
  const { stdout, stderr } = await done;
  const messages = stdout.trimEnd().split("\n").map(JSON.parse);
  expect(messages.find(({ id }) => id === 2).result.content).toEqual([{ type: "text", text: "done" }]);
  expect(waysIn(stderr)).toEqual(Object.keys(WAYS).sort());
});

test("a tool's child that inherits stdin takes none of the gateway's requests", async () => {
  const reader = "process.stdin.resume().on('end', () => console.log('<empty>'))";
  const box = withTool(`await once(spawn(node, ["-e", "${reader}"], { stdio: "inherit" }), "close")`);
  const { child, output } = box.start(["serve"]);
  child.stdin.write(CALL);
  await expect.poll(() => output.stderr).toContain("<empty>");
});
