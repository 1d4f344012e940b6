import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

function megabytesOf(pid, field) {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

export const residentMegabytes = (pid) => megabytesOf(pid, "VmRSS");

export const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];

/** Runs a command to its end. A wrong answer stops the benchmark, so that a failure cannot pass for speed. */
export async function run({ argv, cwd, env, expect }, { watchMemory = false } = {}) {
  const began = performance.now();
  const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: ["ignore", "pipe", "pipe"], timeout: 120_000 });
  const chunks = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => chunks.push(chunk));
  let megabytes = 0;
  const readPeak = () => {
    try {
      megabytes = Math.max(megabytes, megabytesOf(child.pid, "VmHWM"));
    } catch {
      // It has just exited.
    }
  };
  const watcher = watchMemory ? setInterval(readPeak, 2) : undefined;
  const [code] = await once(child, "close");
  const ms = performance.now() - began;
  clearInterval(watcher);
  const output = Buffer.concat(chunks).toString();
  if (code !== 0 || (expect && !expect(output)))
    throw new Error(`${argv.join(" ")} gave exit code ${code}:\n${output.slice(0, 2000)}`);
  return { ms, megabytes, output };
}

/** Median time and peak memory of each named command. They take turns, after one round that is not counted. */
export async function inTurns(commands, rounds, options) {
  const named = Object.entries(commands).filter(([, command]) => command);
  const samples = new Map(named.map(([name]) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, command] of round % 2 ? named : named.toReversed()) {
      const sample = await run(command, options);
      if (round > 0) samples.get(name).push(sample);
    }
  }
  const medians = (list) => ({
    ms: median(list.map(({ ms }) => ms)),
    megabytes: median(list.map(({ megabytes }) => megabytes)),
  });
  return Object.fromEntries([...samples].map(([name, list]) => [name, medians(list)]));
}
