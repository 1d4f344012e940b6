// Runs the official suite's server scenarios through the gateway, and holds each to its number of passed checks. The
// required ones go through `mcp serve`. The optional ones call tools by names with no prefix, so they go through
// `mcp serve NAME`. With arguments, it runs only the scenarios that they name.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { countOf, report, revisionsOf, runSuite } from "./suite.js";

/** Most of a task scenario's time is spent waiting. */
const OPTIONAL_AT_ONCE = 3;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const work = mkdtempSync(join(tmpdir(), "mcpmoor-conformance-"));
const stops = [];

/** Starts a gateway in front of a fixture, which it knows as "test", and gives its URL. */
async function startGateway(fixture, ...serveArgs) {
  const home = mkdtempSync(join(work, "home-"));
  const config = join(home, "config.json");
  const entry = { type: "local", command: [process.execPath, here(fixture)], roots: "client" };
  writeFileSync(config, JSON.stringify({ mcp: { test: entry } }));
  // The suite cannot send a bearer token.
  const args = ["serve", ...serveArgs, "--http", "0", "--no-token", "--config", config];
  const gateway = spawn(process.execPath, [here("../../bin/mcp.js"), ...args], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(gateway, "exit");
  stops.push(() => gateway.kill() && exited);
  const [url] = await Promise.race([
    once(createInterface({ input: gateway.stdout }), "line"),
    exited.then(() => Promise.reject(new Error("The gateway did not start."))),
  ]);
  return url;
}

/** A skipped check among others is a fault: it is how the suite answers a feature that the gateway has lost. */
function outcomeOf(checks) {
  const count = countOf(checks);
  const others = count === "skipped" ? [] : checks.filter(({ status }) => !["SUCCESS", "INFO"].includes(status));
  return {
    count,
    faults: others.map(({ status, id, errorMessage }) => `  ${status} ${id}: ${errorMessage}\n`).join(""),
  };
}

async function runRequired({ revision, required }, url, outcomes) {
  if (required.length === 0) return;
  const { checksIn } = await runSuite(work, ["server", "--url", url, "--requirements", revision]);
  for (const scenario of required)
    outcomes.set(scenario, outcomeOf(checksIn(new RegExp(`^server-${scenario}-\\d{4}-`))));
}

async function runOptional({ revision, optional }, url, outcomes) {
  const left = optional.values();
  const runRest = async () => {
    for (const scenario of left) {
      const args = ["server", "--url", url, "--scenario", scenario, "--spec-version", revision, "--force"];
      outcomes.set(scenario, outcomeOf((await runSuite(work, args)).checksIn()));
    }
  };
  await Promise.all(Array.from({ length: OPTIONAL_AT_ONCE }, runRest));
}

try {
  const merged = await startGateway("required-fixture.js");
  const alone = await startGateway("optional-fixture.js", "test");
  for (const plan of revisionsOf("server")) {
    const outcomes = new Map();
    await runRequired(plan, merged, outcomes);
    await runOptional(plan, alone, outcomes);
    report("Server", plan, outcomes);
  }
} finally {
  await Promise.all(stops.map((stop) => stop()));
  rmSync(work, { recursive: true, force: true });
}
