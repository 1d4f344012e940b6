// Runs the official suite's client scenarios through the host, and holds each to its number of passed checks.
// With arguments, it runs only the scenarios that they name.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { parse } from "yaml";
import { bundleOptions } from "../../scripts/bundle-options.js";
import { installOutside, node24 } from "../../scripts/outside-tools.js";

const suite = join(
  installOutside("@modelcontextprotocol/conformance@0.2.0-alpha.12"),
  "@modelcontextprotocol/conformance",
);
/** By revision and scenario. A skipped check does not count, though the suite shows it as a tick. */
const expected = JSON.parse(readFileSync(new URL("client-checks.json", import.meta.url), "utf8"));
const chosen = process.argv.slice(2);
const work = mkdtempSync(join(tmpdir(), "mcpmoor-conformance-"));

function run(revision, scenario) {
  const results = mkdtempSync(join(work, "results-"));
  const command = `${process.execPath} ${join(work, "driver.mjs")}`;
  const args = [
    "client",
    "--command",
    command,
    "--scenario",
    scenario,
    "--spec-version",
    revision,
    "--force",
    "-o",
    results,
  ];
  const { status, stdout, stderr } = spawnSync(node24(), [join(suite, "dist/index.js"), ...args], { encoding: "utf8" });
  const file = readdirSync(results, { recursive: true }).find((path) => path.endsWith("checks.json"));
  const checks = file ? JSON.parse(readFileSync(join(results, file), "utf8")) : [];
  // Some checks are recorded at every request, so each counts once.
  const passed = new Set(checks.filter((check) => check.status === "SUCCESS").map(({ id, name }) => `${id} ${name}`));
  const isClean = status === 0 && !checks.some((check) => ["FAILURE", "WARNING"].includes(check.status));
  return { passed: passed.size, isClean, output: stdout + stderr };
}

try {
  await build({
    ...bundleOptions,
    entryPoints: { driver: "test/conformance/client-driver.js" },
    outdir: work,
    outExtension: { ".js": ".mjs" },
  });
  for (const [revision, counts] of Object.entries(expected)) {
    const requirements = join(suite, "requirements", `${revision}.yaml`);
    const required = existsSync(requirements) ? parse(readFileSync(requirements, "utf8")).client : [];
    const good = new Map();
    for (const scenario of new Set([...required, ...Object.keys(counts)])) {
      if (chosen.length > 0 && !chosen.includes(scenario)) continue;
      const { passed, isClean, output } = run(revision, scenario);
      if (isClean && passed === counts[scenario]) good.set(scenario, passed);
      else {
        console.error(
          `${isClean ? "" : output}✗ ${revision} ${scenario}: ${passed} checks passed, of ${counts[scenario]}`,
        );
        process.exitCode = 1;
      }
    }
    const met = required.filter((scenario) => good.has(scenario));
    const checks = met.reduce((sum, scenario) => sum + good.get(scenario), 0);
    console.log(
      `Client ${revision}: ${met.length} of ${required.length} required scenarios (${checks} checks), and ${good.size - met.length} optional ones`,
    );
  }
} finally {
  rmSync(work, { recursive: true, force: true });
}
