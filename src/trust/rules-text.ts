import { type Action, type AgentLayer, emptyLayer, emptyRules, type Layer, type Rule } from "../config/model.js";
import { allRules, describeRule } from "../config/rules.js";
import type { FileRules } from "./approvals.js";

const PLAIN_RULE = /^( {2})?"(.*)": "(allow|ask|deny)"()$/;
const ARGUMENT_RULE = /^( {2})?"(.*?)": \{"(.*)": "(allow|ask|deny)"\}$/;
const AGENT = /^agent (.*?)(?: \((?:disabled|enabled)\))?$/;

/** One file's rules, for a person to review. */
export function describeFileRules(file: FileRules): string[] {
  return [
    `# ${file.path}`,
    ...ruleLines(file),
    ...file.restrictions.map(describeRule),
    ...file.switches.map(([name, isOn]) => `server ${name} (${isOn ? "enabled" : "disabled"})`),
  ];
}

/** Format 1 of the approvals holds these lines and nothing else, so they must keep their form. */
export function ruleLines(layer: Pick<Layer, "rules" | "agents" | "defaultAgent">): string[] {
  return [
    ...allRules(layer.rules).map(describeRule),
    ...layer.agents.flatMap(({ name, rules, prompt, disabled }) => [
      `agent ${name}${disabled === undefined ? "" : disabled ? " (disabled)" : " (enabled)"}`,
      ...allRules(rules).map((rule) => `  ${describeRule({ ...rule, agent: undefined })}`),
      ...(prompt ? prompt.split("\n").map((line) => `  > ${line}`) : []),
    ]),
    ...(layer.defaultAgent === undefined ? [] : [`default_agent ${layer.defaultAgent.name}`]),
  ];
}

/** The lines do not say under which key a rule stood, which decides its place in the order. So each gives a reading. */
export function layersFromText(text: string): Layer[][] {
  return (["tools", "permission", "permissions"] as const).map((key) => {
    const layer = emptyLayer("(approved rules)", "project");
    let agent: AgentLayer | undefined;
    for (const [at, line] of text.split("\n").entries()) {
      const [, indent, pattern, ...rest] = ARGUMENT_RULE.exec(line) ?? PLAIN_RULE.exec(line) ?? [];
      const agentName = AGENT.exec(line)?.[1];
      if (pattern !== undefined) {
        const [argument, action] = rest[1] ? rest : ["*", rest[0]];
        const holder = indent ? agent : undefined;
        const rule: Rule = {
          pattern,
          argument: argument ?? "*",
          action: action as Action,
          origin: { file: layer.file, line: at + 1, scope: "project" },
          agent: holder?.name,
          isAsApproved: true,
        };
        (holder ?? layer).rules[key].push(rule);
      } else if (agentName !== undefined) {
        agent = { name: agentName, rules: emptyRules() };
        layer.agents.push(agent);
      } else if (line.startsWith("default_agent "))
        layer.defaultAgent = { name: line.slice("default_agent ".length), line: at + 1 };
    }
    return [layer];
  });
}
