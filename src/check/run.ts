import { cancelled, HostError } from "../base/errors.js";
import { figure } from "../base/words.js";
import { sanitize } from "../catalog/ids.js";
import { describeProblem } from "../config/load.js";
import type { Problem } from "../config/model.js";
import type { Host } from "../host/host.js";
import { ruleWarnings } from "../permission/lint.js";
import type { HostTool } from "../routing/catalog.js";
import type { ServerState } from "../routing/status.js";
import { removedServerChecks } from "./drift.js";
import { entryWarnings, secretChecks } from "./lint-config.js";
import { modelApiWarnings, toolWarnings } from "./lint-tools.js";
import type { Check } from "./result.js";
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
    ...secretChecks(
      config,
      (server) => names.length === 0 || names.includes(server),
      (secret) => pool.redactor.add(secret),
    ),
    ...(names.length === 0 ? [...removedServerChecks(snapshot), ...ruleChecks(host, states, tools)] : []),
    ...config.problems
      .filter((problem) => !config.servers.some(({ definition }) => definition === problem))
      .map((problem) => problemCheck(problem, host)),
    ...(maxTokens === undefined ? [] : [await budgetCheck(tools, maxTokens)]),
  ];
  return pool.redactor.data(
    checks.map((check): Check => (strict && check.outcome === "warn" ? { ...check, outcome: "fail" } : check)),
  );
}

function problemCheck(problem: Problem, { snapshot }: Host): Check {
  const message = `${problem.severity === "skipped" ? "Skipped " : ""}${describeProblem(problem, snapshot.places)}`;
  return { name: "config", outcome: problem.severity === "note" ? "warn" : "fail", message, at: problem };
}

function ruleChecks(host: Host, states: ServerState[], tools: HostTool[]): Check[] {
  const listed = states.filter(({ status }) => status === "connected").map(({ entry }) => entry.name);
  const servers = host.servers.entries().map(({ name }) => name);
  const known = {
    ids: tools.flatMap(({ id, plainId }) => [id, plainId]),
    unlisted: servers.filter((name) => !listed.includes(name)).map(sanitize),
  };
  const warnings = ruleWarnings(host.snapshot.policy.rules, servers.map(sanitize), known);
  return warnings.map(({ rule, message }) => ({ name: "rule", outcome: "warn", message, at: rule.origin }));
}

async function budgetCheck(tools: HostTool[], budget: number): Promise<Check> {
  const { tokens } = (await import("./cost.js")).costOf(tools);
  const [used, most] = [tokens, budget].map(figure);
  const message = `The visible tools cost about ${used} tokens, ${tokens > budget ? "over" : "within"} the budget of ${most}`;
  if (tokens <= budget) return { name: "budget", outcome: "pass", message };
  return { name: "budget", outcome: "fail", message: `${message}.`, hint: "To see which to deny, run: mcp cost" };
}
