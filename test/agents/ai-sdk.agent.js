import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installOutside } from "../../scripts/outside-tools.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { listen, sdkStdio } from "../support/servers.js";
import { chatCompletions } from "./model-apis.js";
import { scriptedModel } from "./scripted-model.js";

test("the AI SDK example answers through a tool", async () => {
  const box = sandbox();
  const example = join(ROOT, "examples/ai-sdk");
  const { mcpmoor: _, ...outside } = JSON.parse(readFileSync(join(example, "package.json"), "utf8")).dependencies;
  symlinkSync(installOutside(...Object.entries(outside).map((pair) => pair.join("@"))), join(box.root, "node_modules"));
  mkdirSync(box.path("node_modules"));
  symlinkSync(ROOT, box.path("node_modules/mcpmoor"));
  cpSync(join(example, "agent.js"), box.path("agent.mjs"));
  box.userConfig({ mcp: { calc: sdkStdio("both") }, permission: { calc_grow: "deny" } });
  // The first try guesses the argument names, and the second sends a number as a string.
  const tries = [
    { x: 40, y: 2 },
    { a: "40", b: 2 },
  ].map((args) => ({ call: "calc_add", args }));
  const model = scriptedModel(
    chatCompletions,
    (results) => tries[results.length] ?? { say: `It is ${results.at(-1)}.` },
  );
  const { origin } = await listen(model.handler);

  const run = await box.spawn(process.execPath, ["agent.mjs", "Add 40 and 2"], {
    env: { MODEL_URL: `${origin}/v1` },
    input: "",
  }).done;
  expect(run).toMatchObject({ code: 0, stdout: "It is 42.\n" });
  expect(model.turns[0].tools.map((tool) => tool.name)).toEqual(["calc_add"]);
  expect(model.turns[1].results[0]).toContain("calc_add(a: number, b: number)");
});
