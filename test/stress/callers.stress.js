import { readdirSync, renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { median } from "../bench/measure.js";
import { startHttp } from "../gateway/clients.js";
import { isAlive, ROOT, sandbox } from "../support/sandbox.js";
import { asking } from "../support/servers.js";
import { daemonCaller, httpCaller, stdioCaller } from "./callers.js";
import { seeded } from "./writers.js";

const SECONDS = 90;
const SERVERS = ["a", "b", "c", "d"];
/** A deny has this long to land. */
const LANDING_MS = 1000;

const pick = (random, choices) => choices[Math.floor(random() * choices.length)];

test("thirty callers stay apart, within the rules and within bounds, while rules change and servers die", async () => {
  const box = sandbox();
  box.env.NODE_OPTIONS = `--expose-gc --require "${ROOT}/test/stress/retained.cjs"`;
  box.env.RETAINED_PREFIX = box.path("retained-");
  const mcp = Object.fromEntries(SERVERS.map((name) => [name, asking(box.path(`${name}.log`), box.path("pids"))]));
  const setRules = (permission) =>
    renameSync(box.write("next.json", { mcp, permission }), box.path("~/.config/opencode/opencode.json"));
  box.userConfig({ mcp });
  box.beforeRemoval(() => box.run(["daemon", "stop"]));
  // In the foreground, since `daemon start` would not pass on NODE_OPTIONS.
  const daemon = box.start(["daemon", "run"]);
  await expect.poll(() => daemon.output.stdout).toContain("listening");
  const gateway = await startHttp(box);

  // Every text that a call causes holds its caller's mark.
  const strays = [];
  const totals = { calls: 0, marks: 0, questions: 0, refusals: 0, kills: 0 };
  const hearing = (at) => (text) => {
    const marks = text.match(/caller\d+\b/g) ?? [];
    totals.marks += marks.length;
    if (text.includes('"elicitation/create"')) totals.questions++;
    if (text.includes("is denied by")) totals.refusals++;
    if (marks.some((mark) => mark !== `caller${at}`)) strays.push(`caller${at} got: ${text.slice(0, 500)}`);
  };
  const callers = Array.from({ length: 30 }, (_, at) => {
    if (at < 3) return stdioCaller(box, `caller${at}`, hearing(at));
    return at < 8 ? daemonCaller(box, hearing(at)) : httpCaller(gateway, at % 2 === 0, `caller${at}`, hearing(at));
  });

  const until = Date.now() + SECONDS * 1000;
  const run = async (caller, at) => {
    const random = seeded(1000 * (at + 1));
    const startsProcess = at > 0 && at < 8;
    while (Date.now() < until) {
      const label = `caller${at} ${++totals.calls}`;
      const chosen = pick(random, [...Array(12).fill("plain"), "cancel", "cancel", "stall", "vanish"]);
      // The first stdio gateway is measured, so it has to last.
      const manner = chosen === "vanish" && at < 3 && (at === 0 || random() < 0.8) ? "cancel" : chosen;
      const [tool, args] = pick(random, [
        ["echo", {}],
        ["echo", {}],
        ["ask", {}],
        ["work", { steps: 5, ms: 50 }],
        ["work", { steps: manner === "stall" ? 200 : 5, bytes: 20_000 }],
      ]);
      await caller.call(`${pick(random, SERVERS)}_${tool}`, { label, ...args }, manner);
      await sleep(random() * (startsProcess ? 1500 : 400));
    }
  };

  const denials = [];
  const changeRules = async () => {
    const random = seeded(1);
    while (Date.now() < until) {
      const server = pick(random, SERVERS);
      setRules({ [`${server}_echo`]: "deny" });
      const from = Date.now() + LANDING_MS;
      await sleep(2000 + random() * 2000);
      denials.push({ server, from, to: Date.now() });
      setRules({});
      await sleep(random() * 1000);
    }
  };
  const logOf = (server) => box.lines(`${server}.log`).map((line) => JSON.parse(line));
  const serverPids = () => box.lines("pids").filter(isAlive);
  const killServers = async () => {
    const random = seeded(2);
    for (await sleep(2000); Date.now() < until; await sleep(random() * 3000)) {
      const pid = pick(random, serverPids());
      if (pid && isAlive(pid) && process.kill(Number(pid), "SIGKILL")) totals.kills++;
    }
  };

  const watched = { http: gateway.child.pid, stdio: callers[0].pid, daemon: daemon.child.pid };
  const descriptors = { http: [], stdio: [], daemon: [] };
  const meter = setInterval(() => {
    for (const [front, pid] of Object.entries(watched)) {
      descriptors[front].push(readdirSync(`/proc/${pid}/fd`).length);
      process.kill(pid, "SIGUSR2");
    }
  }, 3000);
  await Promise.all([changeRules(), killServers(), ...callers.map(run)]).finally(() => clearInterval(meter));
  gateway.child.kill();
  await Promise.all([gateway.done, box.run(["daemon", "stop"]), ...callers.map((caller) => caller.close())]);

  // The first third is left out, while the heap finds its size.
  const levels = Object.entries(watched).flatMap(([front, pid]) =>
    Object.entries({ megabytes: box.lines(`retained-${pid}`).map(Number), descriptors: descriptors[front] }).map(
      ([unit, samples]) => {
        expect(samples.length, `${front} ${unit}`).toBeGreaterThan(20);
        const [middle, last] = [1, 2].map((third) =>
          median(samples.slice((third * samples.length) / 3, ((third + 1) * samples.length) / 3)),
        );
        return { front, unit, middle: +middle.toFixed(1), last: +last.toFixed(1) };
      },
    ),
  );
  const received = Object.fromEntries(
    SERVERS.map((server) => [server, logOf(server).filter(({ method }) => method === "tools/call")]),
  );
  const late = denials.flatMap(({ server, from, to }) =>
    received[server].filter(({ at, params }) => params.name === "echo" && at > from && at < to),
  );
  const labels = Object.values(received).flatMap((calls) => calls.map(({ params }) => params.arguments.label));
  console.log(
    JSON.stringify({ ...totals, denials: denials.length }),
    levels.map((level) => Object.values(level).join(" ")),
  );

  expect(strays).toEqual([]);
  expect(late).toEqual([]);
  expect(new Set(labels).size).toBe(labels.length);
  expect(levels.filter(({ unit, middle, last }) => last > middle * 1.15 + (unit === "descriptors" ? 5 : 0))).toEqual(
    [],
  );
  // Without these, the checks above could hold because nothing happened.
  for (const [name, total] of Object.entries(totals)) expect(total, name).toBeGreaterThan(20);
  expect(labels.length).toBeGreaterThan(totals.calls / 2);
  await expect.poll(serverPids).toEqual([]);
});
