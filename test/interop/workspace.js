import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll } from "vitest";

/** A temporary home, and processes in it, that a whole `describe` shares: most servers take seconds to start. */
export function workspace() {
  const running = [];
  const space = {
    userConfig(config) {
      mkdirSync(join(space.home, ".config/opencode"), { recursive: true });
      writeFileSync(join(space.home, ".config/opencode/opencode.json"), JSON.stringify(config));
    },
    /** `exited` rejects with the program's stderr, for a race with whatever was expected of it. */
    start([program, ...args], env = {}) {
      const child = spawn(program, args, { cwd: space.home, env: { ...space.env, ...env } });
      let stderr = "";
      child.stderr.setEncoding("utf8").on("data", (text) => {
        stderr += text;
      });
      const exited = once(child, "close").then(([code]) => {
        throw new Error(`${program} exited with ${code}:\n${stderr}`);
      });
      const gone = exited.catch(() => {});
      const stop = () => {
        child.kill();
        return gone;
      };
      running.push(stop);
      const lines = createInterface({ input: child.stdout });
      const firstLine = async () => (await Promise.race([once(lines, "line"), exited]))[0];
      return { stdin: child.stdin, lines, firstLine, exited, stop };
    },
  };
  beforeAll(() => {
    space.home = mkdtempSync(join(tmpdir(), "mcpmoor-"));
    space.env = { PATH: process.env.PATH, HOME: space.home };
  });
  afterAll(async () => {
    for (const stop of running.reverse()) await stop();
    rmSync(space.home, { recursive: true, force: true, maxRetries: 3 });
  });
  return space;
}
