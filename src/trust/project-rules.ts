import { dirname, relative, resolve, sep } from "node:path";
import { stableJson } from "../base/json.js";
import { ancestors, isInside, type Places } from "../base/places.js";
import { type Config, emptyLayer, type Layer, type Rule, type RuleSet } from "../config/model.js";
import { allRules } from "../config/rules.js";
import { type Approvable, type Approvals, type ApprovedRules, type FileRules, STORED } from "./approvals.js";
import { formerProjects, sourcesWithoutRoot } from "./former-projects.js";
import { describeFileRules, layersFromText, ruleLines } from "./rules-text.js";

/** The project's rules as its files have them now, beside those that were last approved. */
export class ProjectRules {
  readonly isApproved: boolean;
  /** Format 1 holds the approval of these very rules, but too little of them to tell every change. */
  readonly isApprovedAsText: boolean;
  /** Other stacks of layers that a request must also pass under. There are none once the rules are approved. */
  readonly baselines: Layer[][] = [];
  /** Servers that the approved files switch off, and the current ones do not. */
  readonly switchedOn: string[] = [];
  /** The projects whose approved limits hold here until their `item` is approved. */
  readonly former: { project: string; approvals: Approvals; rules: ProjectRules; item: Approvable }[] = [];
  private readonly sources: string[];
  private readonly current: FileRules[];
  private readonly approved: (ApprovedRules & FileRules)[];
  /** Innermost folder first. */
  private readonly texts: (ApprovedRules & { text: string })[];

  constructor(
    config: Config,
    approvals: Approvals,
    private readonly places: Places,
    sources?: string[],
  ) {
    const { project, cwd } = places;
    const layers = config.layers.filter((layer) => layer.scope === "project");
    const own = config.layers.filter((layer) => layer.scope !== "project");
    this.current = fileRulesOf(layers, project);
    // Outside git the parents' files are read too, and a new `.git` must not shed them.
    const hasOuterFiles = places.inGit && approvals.files.some((path) => path.startsWith(`..${sep}`));
    this.sources = sources ?? (hasOuterFiles ? sourcesWithoutRoot(config, places) : config.sources);
    for (const former of sources ? [] : formerProjects(places, approvals)) {
      const rules = new ProjectRules(
        { ...config, layers: own },
        former.approvals,
        former.places,
        sourcesWithoutRoot(config, places),
      );
      this.former.push({ project: former.places.project, approvals: former.approvals, rules, item: former.item });
    }
    // A subfolder's file, or another host's, counts only for the runs that would read it.
    this.approved = approvals.rules
      .filter((rules) => "rules" in rules)
      .filter(({ path }) => this.positionOf(resolve(project, path)) >= 0)
      .sort((a, b) => this.compare(resolve(project, a.path), resolve(project, b.path)));
    const texts = approvals.rules.filter((rules) => "text" in rules);
    this.texts = ancestors(cwd, project).flatMap((folder) =>
      texts.filter(({ path }) => path === relative(project, folder)),
    );

    const [text] = this.texts;
    const isWithdrawn = [...this.approved, ...this.texts].some((rules) => rules.isWithdrawn);
    const currentKeys = new Set(this.current.map(keyOf));
    const isUnchanged = !isWithdrawn && this.approved.every((rules) => currentKeys.has(keyOf(rules)));
    this.isApprovedAsText = isUnchanged && text?.text === layers.flatMap(ruleLines).join("\n");
    const isApprovedWhole = isUnchanged && !text && this.approved.length === this.current.length;
    this.isApproved = approvals.trustsAll || this.isApprovedAsText || isApprovedWhole;
    if (this.isApproved) return;

    if (isWithdrawn) this.baselines.push(own);
    if (!text || this.approved.length > 0) {
      const restored = this.approved.map((rules) => layerOf(rules, project));
      this.baselines.push([...own, ...restored].sort((a, b) => this.compare(a.file, b.file)));
    }
    if (text) {
      const above = own.findIndex(
        (layer) => this.positionOf(layer.file) > this.positionOf(resolve(cwd, "opencode.json")),
      );
      const at = above < 0 ? own.length : above;
      for (const reading of layersFromText(text.text)) this.baselines.push(own.toSpliced(at, 0, ...reading));
    }
    const [before, now] = [switchesOf(this.approved), switchesOf(this.current)];
    for (const [name, isOn] of before) if (!isOn && now.get(name) !== false) this.switchedOn.push(name);
  }

  /** All of the project's rules as one item, which is empty when approving it removes the last of them. */
  get item(): Approvable {
    const { project, cwd } = this.places;
    const files = this.current.map(({ path }) => dirname(resolve(project, path)));
    const folder = ancestors(cwd, project).find((folder) => files.some((file) => isInside(folder, file)));
    return {
      kind: "rules",
      name: relative(project, folder ?? project),
      content: this.describe(this.current),
      [STORED]: { rules: this.current, replaces: [...this.approved, ...this.texts].map(({ path }) => path) },
    };
  }

  /** Whether this run would read the file, had no new root cut it off. */
  reads(file: string): boolean {
    return this.sources.includes(file);
  }

  /** What was last approved, to compare the item's content with. */
  get previous(): string | undefined {
    return this.texts[0]?.text ?? (this.approved.length > 0 ? this.describe(this.approved) : undefined);
  }

  private describe(files: FileRules[]): string {
    return files.flatMap(describeFileRules).join("\n");
  }

  /** Where the file's source stands among all that this run reads, or -1. */
  private positionOf(file: string): number {
    return this.sources.findLastIndex((source) => source === file || file.startsWith(source + sep));
  }

  /** The files of one agent folder are read in the order of their names. */
  private compare(first: string, second: string): number {
    return this.positionOf(first) - this.positionOf(second) || Number(first > second) - Number(first < second);
  }
}

/** Of the layers that have any. */
function fileRulesOf(layers: Layer[], project: string): FileRules[] {
  const off = new Set<string>();
  return layers.flatMap((layer) => {
    const { rules, agents, restrictions, defaultAgent, entries, switchesOff = [] } = layer;
    const switches = switchesOff.map((name): [string, boolean] => [name, false]);
    for (const { name, fields } of entries) {
      if (fields.enabled === false) {
        off.add(name);
        switches.push([name, false]);
      } else if (off.has(name) && fields.enabled === true) switches.push([name, true]);
    }
    const isEmpty =
      !defaultAgent && [allRules(rules), agents, restrictions, switches].every(({ length }) => length === 0);
    if (isEmpty) return [];
    const path = relative(project, layer.file);
    return withRuleFile({ path, rules, agents, restrictions, defaultAgent, switches }, path);
  });
}

function layerOf(approved: FileRules, project: string): Layer {
  const file = resolve(project, approved.path);
  const { rules, agents, restrictions, defaultAgent } = withRuleFile(approved, file, true);
  return { ...emptyLayer(file, "project"), rules, agents, restrictions, defaultAgent };
}

function withRuleFile(fileRules: FileRules, file: string, isAsApproved?: true): FileRules {
  const move = (rules: Rule[]) => rules.map((rule) => ({ ...rule, origin: { ...rule.origin, file }, isAsApproved }));
  const moveSet = ({ tools, permission, permissions }: RuleSet) => ({
    tools: move(tools),
    permission: move(permission),
    permissions: move(permissions),
  });
  return {
    ...fileRules,
    rules: moveSet(fileRules.rules),
    agents: fileRules.agents.map((agent) => ({ ...agent, rules: moveSet(agent.rules) })),
    restrictions: move(fileRules.restrictions),
  };
}

/** Equal for two files' rules that differ only in their lines. */
function keyOf({ path, rules, agents, restrictions, defaultAgent, switches }: FileRules): string {
  const withoutLines = (key: string, value: unknown) => (key === "line" ? undefined : value);
  return stableJson(
    JSON.parse(JSON.stringify([path, rules, agents, restrictions, defaultAgent, switches], withoutLines)),
  );
}

function switchesOf(files: FileRules[]): Map<string, boolean> {
  return new Map(files.flatMap(({ switches }) => switches));
}
