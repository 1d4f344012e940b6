import { cancelled, HostError } from "../base/errors.js";
import { figure } from "../base/words.js";
import type { Host } from "../host/host.js";
import type { HostTool } from "../routing/catalog.js";
import { configChecks } from "./config.js";
import { entryWarnings } from "./lint-config.js";
import { modelApiWarnings, toolWarnings } from "./lint-tools.js";
import { type Check, warningsAsFailures } from "./result.js";
import { secretChecks } from "./secrets.js";
import { checkServer } from "./server.js";

export interface CheckOptions {
  names: string[];
  retries: number;
  strict: boolean;
  maxTokens: number | undefined;
  deadlineMs: number;
  signal: AbortSignal;
}

/** Every check of the config, grouped by server, with secrets masked. */
export async function runChecks(
  host: Host,
  { names, retries, strict, maxTokens, deadlineMs, signal }: CheckOptions,
): Promise<Check[]> {
  const { snapshot, pool } = host;
  const { config } = snapshot;
  const entries = host.servers.entries(names).filter(({ enabled }) => enabled || names.length > 0);
  const disabled = entries.find(({ enabled }) => !enabled);
  if (disabled) snapshot.launch(disabled);
  if (entries.length === 0 && config.problems.every(({ severity }) => severity !== "skipped")) {
    throw new HostError("config", "No server is enabled, so there is nothing to check.", {
      hint: "To see which files were read, run: mcp config",
    });
  }

  const deadline = new AbortController();
  const overdue = new HostError("timeout", `It was not done within the deadline of ${figure(deadlineMs)} ms.`, {
    hint: "To allow longer, pass --deadline MS.",
  });
  const timer = setTimeout(() => deadline.abort(overdue), deadlineMs);
  const options = { retries, signal: AbortSignal.any([signal, deadline.signal]) };
  const results = await Promise.all(entries.map((entry) => checkServer(host, entry, options))).finally(() =>
    clearTimeout(timer),
  );
  if (signal.aborted) throw cancelled();

  const states = results.map(({ state }) => state);
  const { tools } =
    names.length === 0 && states.every(({ status }) => status === "connected")
      ? await host.tools.list()
      : host.tools.catalog(states);
  const listed = states.filter(({ status }) => status === "connected").map(({ entry }) => entry.name);
  const checks = [
    ...results.flatMap(({ state, checks }) => [
      ...checks,
      ...entryWarnings(state.entry),
      ...(state.status === "connected" ? toolWarnings(state) : []),
      ...modelApiWarnings(
        tools.filter(({ server, custom }) => !custom && server === state.entry.name),
        state.entry.origin,
      ),
    ]),
    ...modelApiWarnings(tools.filter(({ custom }) => custom)),
    ...(await secretChecks(snapshot, names, pool.redactor)).checks,
    ...configChecks(snapshot, names, listed, tools),
    ...(maxTokens === undefined ? [] : [await budgetCheck(tools, maxTokens)]),
  ];
  return pool.redactor.data(strict ? warningsAsFailures(checks) : checks);
}

async function budgetCheck(tools: HostTool[], budget: number): Promise<Check> {
  const { tokens } = (await import("./cost.js")).costOf(tools);
  const [used, most] = [tokens, budget].map(figure);
  const message = `The visible tools cost about ${used} tokens, ${tokens > budget ? "over" : "within"} the budget of ${most}`;
  if (tokens <= budget) return { name: "budget", outcome: "pass", message };
  return { name: "budget", outcome: "fail", message: `${message}.`, hint: "To see which to deny, run: mcp cost" };
}
