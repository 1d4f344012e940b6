import type { CallingHost } from "../config/calling-host.js";
import { OPENCODE } from "../config/hosts.js";
import type { Layer, Rule, RuleSet } from "../config/model.js";
import { allRules } from "../config/rules.js";
import { isStricter, type Subject, stricter, type Verdict } from "./evaluate.js";
import { Policy, type PolicyOptions, usableAgents } from "./policy.js";

/**
 * The policy of one server that a host starts under its own name. That host asks its own questions, and only it knows
 * which of its agents is calling. Anyone can claim to be the host, so nothing else is lifted.
 */
export class PolicyForHost extends Policy {
  /** The rules as each of the host's agents has them, with a yes to each of the host's questions. */
  private readonly ofAgents: Policy[];
  /** The rules that the host does not enforce, so that none of its own can shadow them. */
  private readonly remaining: Policy;

  constructor(layers: Layer[], options: PolicyOptions, host: CallingHost) {
    super(layers, options);
    const derive = (change: (layer: Layer) => Layer, agent = options.agent) =>
      new Policy(layers.map(change), {
        ...options,
        agent,
        baselines: options.baselines.map((stack) => stack.map(change)),
        former: options.former?.map(({ project, baselines }) => ({
          project,
          baselines: baselines.map((stack) => stack.map(change)),
        })),
      });
    if (host.id !== OPENCODE) {
      this.remaining = derive((layer) =>
        host.owns(layer) ? { ...layer, restrictions: layer.restrictions.filter((rule) => !isPlainAsk(rule)) } : layer,
      );
      this.ofAgents = [this.remaining];
      return;
    }
    this.remaining = derive((layer) => (host.owns(layer) ? mapRules(layer, onArguments) : layer));
    const agents =
      options.agent === undefined ? usableAgents(layers.filter((layer) => host.owns(layer))) : [options.agent];
    this.ofAgents = agents.map((agent) =>
      derive((layer) => (host.owns(layer) ? mapRules(layer, answered) : { ...layer, agents: [] }), agent),
    );
  }

  override verdict(subject: Subject, candidatesIn?: (project: string) => Subject["candidates"]): Verdict {
    const usual = super.verdict(subject, candidatesIn);
    if (usual.action === "allow") return usual;
    const loosest = this.ofAgents
      .map((policy) => policy.verdict(subject, candidatesIn))
      .reduce((best, next) => (isStricter(next, best) ? best : next), usual);
    const left = stricter(this.remaining.verdict(subject, candidatesIn), loosest);
    return left.action === "deny" ? usual : left;
  }
}

function isPlainAsk({ action, argument }: Rule): boolean {
  return action === "ask" && argument === "*";
}

function answered(rule: Rule): Rule[] {
  return [isPlainAsk(rule) ? { ...rule, action: "allow" } : rule];
}

/** A deny beside a tool's rules on arguments is one of them: it covers the values that they do not name. */
function onArguments(rule: Rule, set: RuleSet): Rule[] {
  const isBeside = () => allRules(set).some(({ pattern, argument }) => pattern === rule.pattern && argument !== "*");
  return rule.argument !== "*" || (rule.action === "deny" && isBeside()) ? [rule] : [];
}

function mapRules(layer: Layer, change: (rule: Rule, set: RuleSet) => Rule[]): Layer {
  const mapSet = (set: RuleSet): RuleSet => {
    const map = (rules: Rule[]) => rules.flatMap((rule) => change(rule, set));
    return { tools: map(set.tools), permission: map(set.permission), permissions: map(set.permissions) };
  };
  const agents = layer.agents.map((agent) => ({ ...agent, rules: mapSet(agent.rules) }));
  return { ...layer, rules: mapSet(layer.rules), agents };
}
