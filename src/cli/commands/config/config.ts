import { count } from "../../../base/words.js";
import { maskedFields, targetOf } from "../../../config/display.js";
import { describePlace, describeProblem, loadConfig } from "../../../config/load.js";
import { allRules, describeRule, mergeRules } from "../../../config/rules.js";
import { defaultAgentProblem } from "../../../permission/policy.js";
import { describeReach, reachOf } from "../../../sandbox/grants.js";
import type { Handler } from "../../command.js";
import { explainNothingConfigured } from "../../nothing-configured.js";
import { bold, dim, red, yellow } from "../../render/printer.js";

export const config: Handler<object> = async (context) => {
  const { out, places } = context;
  const { servers, selfReferences, layers, problems: ofFiles } = await loadConfig(places, context.configOptions);
  const problems = ofFiles.concat(defaultAgentProblem(layers) ?? []);
  const agents = layers.flatMap((layer) => layer.agents);
  const rules = [
    ...mergeRules(layers.map((layer) => layer.rules)),
    ...agents.flatMap((agent) => allRules(agent.rules)),
    ...layers.flatMap((layer) => layer.restrictions),
  ];
  const lists = (["allowServers", "denyServers"] as const).flatMap((key) =>
    layers.flatMap((layer) => (layer[key] ? { key, ...layer[key] } : [])),
  );
  const exitCode = problems.some(({ severity }) => severity === "fatal") ? 2 : 0;

  if (context.flags.json) {
    context.printJson({
      servers: servers.map((entry) => {
        const { name, type, enabled, origin, fields } = entry;
        return {
          name,
          type,
          enabled,
          scope: origin.scope,
          source: origin.file,
          line: origin.line,
          target: targetOf(entry),
          reach: reachOf(entry),
          entry: maskedFields(fields),
        };
      }),
      problems,
      rules: rules.map(({ origin, ...rule }) => ({ ...rule, ...origin })),
      files: [...new Set(layers.map((layer) => layer.file))],
    });
    return exitCode;
  }

  for (const entry of servers) {
    const {
      type: _type,
      command: _command,
      url: _url,
      enabled: _enabled,
      sandbox: _sandbox,
      ...rest
    } = maskedFields(entry.fields);
    out.line(
      bold(entry.name),
      ` ${entry.type}${entry.enabled ? "" : ", disabled"}`,
      dim(`  ${entry.origin.scope} scope · ${describePlace(entry.origin, places)}`),
    );
    out.line("    ", targetOf(entry));
    const reach = reachOf(entry);
    if (reach) out.line("    ", dim(describeReach(reach)));
    for (const [key, value] of Object.entries(rest)) out.line("    ", dim(`${key}: ${JSON.stringify(value)}`));
  }
  for (const entry of selfReferences) out.line(dim(`${entry.name} is skipped: it runs mcp serve on this same config`));
  if (rules.length > 0) {
    out.line();
    out.line(bold("Rules"), dim("  the last match wins"));
    for (const rule of rules) out.line("    ", describeRule(rule), dim(`  ${describePlace(rule.origin, places)}`));
  }
  if (lists.length > 0) out.line();
  for (const { key, matches, origin } of lists)
    out.line(
      bold(key),
      ` ${count(matches.length, "item")}, set by your administrator`,
      dim(`  ${describePlace(origin, places)}`),
    );
  if (problems.length > 0 && servers.length + selfReferences.length + rules.length > 0) out.line();
  for (const problem of problems)
    out.line(problem.severity === "note" ? yellow("⚠") : red("✗"), ` ${describeProblem(problem, places)}`);
  if (servers.length === 0 && exitCode === 0) await explainNothingConfigured(context);
  return exitCode;
};
