import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { parseExact } from "../../src/base/exact-json.js";
import { argumentCandidates } from "../../src/permission/candidates.js";
import { Disk } from "../../src/permission/disk.js";
import { evaluate } from "../../src/permission/evaluate.js";
import { argumentValues } from "../../src/routing/argument-values.js";

const folder = tmpdir();

/** Whether a rule with this action and condition decides the call. */
function holds(action, argument, json) {
  const rules = [
    { pattern: "t", argument: "*", action: action === "deny" ? "allow" : "deny" },
    { pattern: "t", argument, action },
  ];
  const args = parseExact(`{"${argument.split("=")[0]}":${json}}`);
  const candidates = argumentCandidates(argumentValues(args), {
    project: folder,
    home: folder,
    disk: () => new Disk(folder, [folder]),
    globs: [argument.split("=")[1]],
  });
  return evaluate(rules, { id: "t", candidates }).action === action;
}

test.each([
  ["n=1", ["1", "1.0", "1e0", "10e-1", "0.1E+1", "[2,1.00]"], ["10", "1.5", "-1"]],
  ["n=1.0", ["1", "1.00"], ["10"]],
  ["n=0", ["-0", "0.0", "0e999999999"], ["1"]],
  ["n={1.0,2e1}", ["1", "20.0"], ["2"]],
  ["n=1000*", ["1e3", "1e21"], ["1e2"]],
  ["n=!1", ["2.0"], ["1.0"]],
  ["id=1234567890123456789", ["1234567890123456789", "1.234567890123456789e18"], ["1234567890123456788"]],
  ["file_id=1234567890123456789", ["1234567890123456789.0"], ["1234567890123456790"]],
])("%s matches a number by its value", (argument, matching, others) => {
  for (const action of ["deny", "allow"]) {
    const values = [...matching.filter((json) => action === "deny" || !json.startsWith("[")), ...others];
    expect(values.map((json) => holds(action, argument, json))).toEqual(values.map((json) => matching.includes(json)));
  }
});

test.each([
  ["n=1", "1.00000000000000000001"],
  ["n=9007199254740992", "9007199254740993"],
  ["n=1152921504606846976", "1152921504606846977"],
  ["n=0", "1e-400"],
  ["n=1", '"1.0"'],
  ["n=1", '"+01"'],
  ["n=1*", "1e999999999"],
  ["n=0*", "1e-999999999"],
])("%s denies %s, which a server may read as a match, and does not allow it", (argument, json) => {
  expect([holds("deny", argument, json), holds("allow", argument, json)]).toEqual([true, false]);
});
