import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { findPlaces } from "../../src/base/places.js";
import { Host } from "../../src/host/host.js";
import { sandboxProblem } from "../../src/sandbox/available.js";
import { OWN_USER_FILE, placesOf } from "../config/support.js";
import { ROOT, sandbox } from "../support/sandbox.js";

const problem =
  process.platform === "linux" ? await sandboxProblem(findPlaces("/", process.env)) : { message: "Not Linux." };
if (problem && process.env.MCPMOOR_NEEDS_SANDBOX) throw new Error(problem.message);
if (problem) console.warn(`The tests of confined servers are skipped. ${problem.message}`);
export const hasSandbox = !problem;

export const FAILED = { failed: expect.anything() };
export const literal = JSON.stringify;

/** A home and a project, with the obliging server as `s`. `grants` may be a function of the box. */
export function confined(grants, { args = [], ...entry } = {}) {
  const box = sandbox();
  const script = box.write("../program/server.mjs", readFileSync(`${ROOT}/fixtures/servers/obliging.js`));
  box.configure = (sandbox, more) =>
    box.write(OWN_USER_FILE, {
      mcp: { s: { type: "local", command: [process.execPath, script, ...args], sandbox, ...entry, ...more } },
    });
  box.configure(typeof grants === "function" ? grants(box) : grants);
  return box;
}

/** A host in this process, which is far quicker than the command. */
export async function open(box) {
  const host = await Host.open(placesOf(box), { isLongLived: false, trust: true });
  box.beforeRemoval(() => host.close());
  const call = (name, args) =>
    host.send({
      caller: { kind: "model", id: host, client: "test" },
      interaction: {},
      method: "tools/call",
      params: { name, arguments: args },
    });
  return {
    host,
    attempt: async (expressions) => JSON.parse((await call("s_attempt", expressions)).content[0].text),
    /** All the text of the result. */
    run: async (code, path) => (await call("s_run", { code, path })).content.map(({ text }) => text).join("\n"),
  };
}

/** The same outcome for each name. */
export const each = (names, value) =>
  Object.fromEntries(names.map((name) => [name, typeof value === "function" ? value(name) : value]));
