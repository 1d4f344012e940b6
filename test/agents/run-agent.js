import { expect } from "vitest";
import { commandOf } from "./agents.js";
import { startWithoutNetwork } from "./no-network.js";
import { scriptedModel } from "./scripted-model.js";

/** Runs an agent whose model makes the calls of `script` in turn. Gives its output and what the model was sent. */
export async function runAgent(box, agent, script, { args = [], env, cwd = "." } = {}) {
  const model = scriptedModel(agent.api, (results) => script[results.length] ?? { say: `Answer: ${results.at(-1)}` });
  const { child, done } = await startWithoutNetwork(box, model.handler, [...commandOf(agent), ...args], {
    cwd,
    env: { ...agent.env, PWD: box.path(cwd), ...env },
    input: agent.converse ? undefined : "",
  });
  const questions = (await agent.converse?.(child, box.path(cwd))) ?? [];
  const run = await done;
  if (!child.killed) expect(run.code, run.all).toBe(0);
  expect(model.turns.at(-1)?.results, run.all).toHaveLength(script.length);
  return { ...run, turns: model.turns, questions };
}
