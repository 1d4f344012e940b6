import { expect, test } from "vitest";
import { buildIdOf } from "../../scripts/build-id.js";
import { sandbox } from "../support/sandbox.js";

const INPUTS = ["package.json", "package-lock.json", "scripts/build.js", "bin/mcp.js", "src/cli/main.ts"];

function idAfterEditing(file) {
  const box = sandbox();
  for (const input of INPUTS) box.write(input, "before");
  if (file) box.write(file, "after");
  return buildIdOf(box.project);
}

test.each(INPUTS)("a change to %s alone makes another build", (file) => {
  expect(idAfterEditing(file)).not.toBe(idAfterEditing());
});

test("a change to the docs makes the same build", () => {
  expect(idAfterEditing("docs/speed.md")).toBe(idAfterEditing());
});
