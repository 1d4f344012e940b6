// Runs the official suite's required server scenarios against `mcp serve --http`, in front of required-fixture.js.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { installOutside, node24 } from "../../scripts/outside-tools.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const suite = join(
  installOutside("@modelcontextprotocol/conformance@0.2.0-alpha.12"),
  "@modelcontextprotocol/conformance",
);
const home = mkdtempSync(join(tmpdir(), "mcpmoor-conformance-"));
const config = join(home, "config.json");
const entry = { type: "local", command: [process.execPath, here("required-fixture.js")], roots: "client" };
writeFileSync(config, JSON.stringify({ mcp: { test: entry } }));

// The suite cannot send a bearer token.
const gateway = spawn(
  process.execPath,
  [here("../../bin/mcp.js"), "serve", "--http", "0", "--no-token", "--config", config],
  {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home },
    stdio: ["ignore", "pipe", "inherit"],
  },
);
const exited = once(gateway, "exit");

async function failuresIn(revision, url) {
  const output = join(home, revision);
  const args = ["server", "--url", url, "--requirements", revision, "--output-dir", output];
  await once(
    spawn(node24(), [join(suite, "dist/index.js"), ...args], { stdio: ["ignore", "ignore", "inherit"] }),
    "exit",
  );
  const required = parse(readFileSync(join(suite, "requirements", `${revision}.yaml`), "utf8")).server;
  const folders = readdirSync(output);
  let passedChecks = 0;
  const failures = required.filter((scenario) => {
    const folder = folders.find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name));
    const checks = folder ? JSON.parse(readFileSync(join(output, folder, "checks.json"), "utf8")) : [];
    const passed = checks.filter(({ status }) => status === "SUCCESS").length;
    const others = checks.filter(({ status }) => !["SUCCESS", "INFO"].includes(status));
    passedChecks += passed;
    for (const { status, id, errorMessage } of others) console.log(`  ${status} ${scenario}: ${id}: ${errorMessage}`);
    // The suite shows a scenario that never ran as a pass.
    return passed === 0 || others.length > 0;
  });
  console.log(
    `Server, ${revision}: ${required.length - failures.length} of ${required.length} required scenarios pass (${passedChecks} checks).`,
  );
  return failures;
}

try {
  const started = once(createInterface({ input: gateway.stdout }), "line");
  const [url] = await Promise.race([
    started,
    exited.then(() => Promise.reject(new Error("The gateway did not start."))),
  ]);
  const failures = [...(await failuresIn("2025-11-25", url)), ...(await failuresIn("2026-07-28", url))];
  if (failures.length > 0) console.log(`Failed: ${failures.join(", ")}`);
  process.exitCode = failures.length > 0 ? 1 : 0;
} finally {
  gateway.kill();
  await exited;
  rmSync(home, { recursive: true, force: true });
}
