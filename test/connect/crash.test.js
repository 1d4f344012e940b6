import { expect, test } from "vitest";
import { reasonIn, withoutFiller } from "../../src/connect/stdio/crash.js";
import { sandbox } from "../support/sandbox.js";
import { listen } from "../support/servers.js";

test("a Node server's crash is summed up by what it threw", async () => {
  const box = sandbox();
  const { url } = await listen((request) => request.socket.destroy());
  const crashes = {
    "TypeError: fetch failed": `await fetch("${url}")`,
    "Boom [Error]: outer": 'class Boom extends Error {}; throw new Boom("outer", { cause: new Error("inner") })',
    "Error: refused": 'throw Object.assign(new Error("refused"), { error: "x".repeat(99), fatal: true })',
    "Error: bare": 'Error.stackTraceLimit = 0; throw Object.assign(new Error("bare"), { code: 1 })',
    "plain text": 'console.error("Error: an earlier one"); throw "plain text"',
  };
  const entry = (code, at) => [`s${at}`, { type: "local", command: [process.execPath, box.write(`${at}.mjs`, code)] }];
  box.userConfig({ mcp: Object.fromEntries(Object.values(crashes).map(entry)) });
  expect((await box.json(["list"])).json.servers.map(({ error }) => error.message)).toEqual(
    Object.keys(crashes).map((line) => `Exited with code 1 while starting: ${line}`),
  );
});

test.each([
  [
    "Python",
    "subprocess.TimeoutExpired: Command 'x' timed out",
    `Traceback (most recent call last):
  File "s.py", line 2, in <module>
ValueError: first

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "s.py", line 5, in <module>
    error = run()
            ^^^^^
subprocess.TimeoutExpired: Command 'x' timed out
`,
  ],
  [
    "a Python task group",
    "KeyError: 'API_KEY'",
    `  + Exception Group Traceback (most recent call last):
  |   File "s.py", line 6, in <module>
  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "s.py", line 3, in f
    | KeyError: 'API_KEY'
    +------------------------------------
`,
  ],
  [
    "Go",
    "panic: no database",
    "panic: no database\n\ngoroutine 1 [running]:\npanic({0x4a, 0x5b})\n\t/go/panic.go:7 +0x1\nmain.main()\n\t/s.go:3 +0x3b\n",
  ],
  ["go run", "2026/01/02 03:04:05 no database", "2026/01/02 03:04:05 no database\nexit status 1\n"],
  [
    "Java",
    'Exception in thread "main" java.lang.IllegalStateException: cannot start',
    'Exception in thread "main" java.lang.IllegalStateException: cannot start\n\tat S.main(S.java:1)\nCaused by: java.io.IOException: x\n\t... 1 more\n',
  ],
  [
    "Rust",
    "no key: NotPresent",
    "\nthread 'main' (7) panicked at s.rs:1:37:\nno key: NotPresent\nnote: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n",
  ],
])("a crash of %s is summed up by its error", (_, reason, stderr) => {
  expect(reasonIn(withoutFiller(stderr))).toBe(reason);
});
