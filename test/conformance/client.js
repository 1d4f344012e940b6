// Runs the official suite's client scenarios through the host, and holds each to its number of passed checks.
// With arguments, it runs only the scenarios that they name.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { bundleOptions } from "../../scripts/bundle-options.js";
import { countOf, report, revisionsOf, runSuite } from "./suite.js";

const work = mkdtempSync(join(tmpdir(), "mcpmoor-conformance-"));

async function run(revision, scenario) {
  const command = `${process.execPath} ${join(work, "driver.mjs")}`;
  const args = ["client", "--command", command, "--scenario", scenario, "--spec-version", revision, "--force"];
  const { isOk, output, checksIn } = await runSuite(work, args);
  const checks = checksIn();
  const isClean = isOk && !checks.some(({ status }) => ["FAILURE", "WARNING"].includes(status));
  return { count: countOf(checks), faults: isClean ? "" : `${output}\n` };
}

try {
  await build({
    ...bundleOptions,
    entryPoints: { driver: "test/conformance/client-driver.js" },
    outdir: work,
    outExtension: { ".js": ".mjs" },
  });
  for (const plan of revisionsOf("client")) {
    const outcomes = new Map();
    for (const scenario of [...plan.required, ...plan.optional])
      outcomes.set(scenario, await run(plan.revision, scenario));
    report("Client", plan, outcomes);
  }
} finally {
  rmSync(work, { recursive: true, force: true });
}
