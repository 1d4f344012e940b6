import type { StdioOptions } from "node:child_process";
import { isObject } from "../base/json.js";

type Call = (...args: unknown[]) => unknown;

const STDOUT_PATHS = ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];
const FILE_WRITES = ["writeFile", "writeFileSync", "appendFile", "appendFileSync"];

/**
 * Sends to stderr whatever other code in this process, or a child of it, would write to stdout. Node has no `dup2`, so
 * each of its ways to that descriptor is wrapped. With `reservesStdin`, a child that would inherit stdin gets none.
 */
export function redirectStdout(reservesStdin: boolean): void {
  // This comes first: a stdout that is a file keeps the `fs.writeSync` that it finds when it is set up.
  process.stdout.write = ((...args: Parameters<typeof process.stderr.write>) => {
    process.stderr.write(...args);
    // A stream that is piped here would wait for stdout's "drain", which never comes.
    return true;
  }) as typeof process.stdout.write;

  const children = process.getBuiltinModule("node:child_process");
  const withStdio = (args: unknown[]) =>
    args.map((arg) =>
      isObject(arg) && arg.stdio ? { ...arg, stdio: redirected(arg.stdio as StdioOptions, reservesStdin) } : arg,
    );
  // Every child that is not synchronous starts in this method, once its `stdio` has been filled in.
  mapArguments(children.ChildProcess.prototype, ["spawn"], withStdio);
  mapArguments(children, ["spawnSync", "execSync", "execFileSync"], withStdio);

  const fs = process.getBuiltinModule("node:fs");
  const writingTo =
    (stderr: number | string) =>
    ([target, ...rest]: unknown[]) => [
      target === 1 || STDOUT_PATHS.includes(target as string) ? stderr : target,
      ...rest,
    ];
  mapArguments(fs, ["write", "writeSync", "writev", "writevSync", ...FILE_WRITES], writingTo(2));
  mapArguments(fs, ["open", "openSync"], writingTo("/dev/stderr"));
  mapArguments(fs.promises, ["open", "writeFile", "appendFile"], writingTo("/dev/stderr"));
  // A write stream closes its descriptor when it ends, so it is given one that nobody needs.
  const spare = () => fs.openSync(process.getBuiltinModule("node:os").devNull, "r");
  mapArguments(fs, ["close", "closeSync"], ([fd, ...rest]) => [fd === 1 ? spare() : fd, ...rest]);
  process.getBuiltinModule("node:module").syncBuiltinESMExports();
}

function redirected(stdio: StdioOptions, reservesStdin: boolean): unknown {
  const entries = stdio === "inherit" ? [0, 1, 2] : stdio;
  if (!Array.isArray(entries)) return stdio;
  return entries.map((entry: unknown, at) => {
    const fd = entry === "inherit" ? at : isObject(entry) ? entry.fd : entry;
    return fd === 1 ? 2 : fd === 0 && reservesStdin ? "ignore" : entry;
  });
}

function mapArguments(owner: object, names: string[], map: (args: unknown[]) => unknown[]): void {
  const functions = owner as Record<string, Call>;
  for (const name of names) {
    // A proxy keeps the function's other members, which `util.promisify` reads.
    functions[name] = new Proxy(functions[name] as Call, {
      apply: (original, self, args) => Reflect.apply(original, self, map(args)),
    });
  }
}
