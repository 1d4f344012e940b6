// The official suite: running it, reading its checks, and holding each scenario to its number of passed ones.
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { installOutside, node24 } from "../../scripts/outside-tools.js";

const suite = join(
  installOutside("@modelcontextprotocol/conformance@0.2.0-alpha.12"),
  "@modelcontextprotocol/conformance",
);
const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));
const chosen = process.argv.slice(2);

/** With arguments, a runner takes only the scenarios that they name. */
const isChosen = (scenario) => chosen.length === 0 || chosen.includes(scenario);

/**
 * For "client" or "server": each revision with its scenarios, and `counts` from the side's file. A count is a number of
 * passed checks, or "skipped" for a scenario in which the suite checks nothing.
 */
export function revisionsOf(side) {
  return Object.entries(readJson(new URL(`${side}-checks.json`, import.meta.url))).map(([revision, counts]) => {
    const file = join(suite, "requirements", `${revision}.yaml`);
    const required = existsSync(file) ? parse(readFileSync(file, "utf8"))[side] : [];
    const optional = Object.keys(counts).filter((scenario) => !required.includes(scenario));
    return { revision, counts, required: required.filter(isChosen), optional: optional.filter(isChosen) };
  });
}

/** Runs the suite, with its results in a new folder under `work`. */
export async function runSuite(work, args) {
  const results = mkdtempSync(join(work, "results-"));
  const [error, stdout, stderr] = await new Promise((resolve) => {
    const all = [join(suite, "dist/index.js"), ...args, "--output-dir", results];
    execFile(node24(), all, { maxBuffer: Number.POSITIVE_INFINITY }, (...ending) => resolve(ending));
  });
  const files = readdirSync(results, { recursive: true }).filter((path) => path.endsWith("checks.json"));
  /** The checks in the first folder that matches. */
  const checksIn = (folder = /^/) => {
    const file = files.find((path) => folder.test(path));
    return file ? readJson(join(results, file)) : [];
  };
  return { isOk: !error, output: stdout + stderr, checksIn };
}

/** The suite shows a skipped check, and a scenario that never ran, as a pass. Neither counts here. */
export function countOf(checks) {
  // Some checks are recorded at every request, so each counts once.
  const passed = new Set(checks.filter(({ status }) => status === "SUCCESS").map(({ id, name }) => `${id} ${name}`));
  return checks.length > 0 && checks.every(({ status }) => status === "SKIPPED") ? "skipped" : passed.size;
}

/** Prints a revision's figures. `outcomes` maps each scenario to its `count`, and to `faults` in words if it has any. */
export function report(title, { revision, counts, required, optional }, outcomes) {
  const isHeld = (scenario) => {
    const { count, faults } = outcomes.get(scenario);
    if (!faults && count === counts[scenario]) return true;
    console.error(`${faults}✗ ${revision} ${scenario}: checks passed: ${count}, expected: ${counts[scenario]}`);
    process.exitCode = 1;
    return false;
  };
  const held = [...required, ...optional].filter(isHeld);
  const skipped = held.filter((scenario) => counts[scenario] === "skipped");
  const figures = (scenarios, kind) => {
    const passed = scenarios.filter((scenario) => held.includes(scenario) && !skipped.includes(scenario));
    const checks = passed.reduce((sum, scenario) => sum + counts[scenario], 0);
    return `${passed.length} of ${scenarios.length} ${kind} (${checks} checks)`;
  };
  const note = skipped.length > 0 ? `. The suite itself skips ${skipped.join(", ")}` : "";
  console.log(
    `${title} ${revision}: ${figures(required, "required scenarios")}, and ${figures(optional, "optional ones")}${note}`,
  );
}
