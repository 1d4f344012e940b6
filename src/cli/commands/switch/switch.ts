import { HostError } from "../../../base/errors.js";
import { shortPath } from "../../../base/places.js";
import { describePlace, loadConfig } from "../../../config/load.js";
import { type Config, isDefining } from "../../../config/model.js";
import { switchEntry } from "../../../edit/entries.js";
import { editFile } from "../../../edit/file.js";
import { scopeNamed, targetOfLayer, targetOfScope } from "../../../edit/targets.js";
import { admit } from "../../../trust/admit.js";
import { Approvals } from "../../../trust/approvals.js";
import { serverItem } from "../../../trust/items.js";
import { ProjectRules } from "../../../trust/project-rules.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { bold, green } from "../../render/printer.js";
import { entryLocations } from "../../setup/find-entry.js";
import { namedTarget } from "../../setup/named-file.js";

type Flags = { scope?: string };

export const enable: Handler<Flags> = (context, [name = ""], flags) => turn(context, name, true, flags);
export const disable: Handler<Flags> = (context, [name = ""], flags) => turn(context, name, false, flags);

/** Edits the entry that decides now. Where that is another host's, a private switch goes over it. */
async function turn(context: Context, name: string, enabled: boolean, flags: Flags): Promise<undefined> {
  const { places } = context;
  const scope = scopeNamed(flags.scope);
  const config = await loadConfig(places, context.configOptions);
  const mentions = entryLocations(name, config, context).filter(({ layer }) => !scope || layer.scope === scope);
  const current = config.servers.find((entry) => entry.name === name);
  // An off switch is undone where it was set, which may be beneath the entry's definition.
  const offAt = enabled && current?.enabled === false ? current.originOf(["enabled"]).file : undefined;
  const deciding = (
    mentions.findLast(({ layer }) => layer.file === offAt) ??
    mentions.findLast(({ entry }) => isDefining(entry) || "enabled" in entry.fields)
  )?.layer;
  const inPlace = deciding && !deciding.host ? targetOfLayer(deciding, places) : undefined;
  const target = namedTarget(context, config.layers, scope) ?? inPlace ?? targetOfScope(scope ?? "local", places);

  const state = enabled ? "enabled" : "disabled";
  const isAlready = !scope && current?.enabled === enabled;
  if (!isAlready) await editFile(target, (file) => switchEntry(file, name, enabled));
  const edited = await loadConfig(places, context.configOptions);
  const entry = edited.servers.find((server) => server.name === name);
  if (entry && entry.enabled !== enabled) {
    const place = describePlace(entry.originOf(["enabled"]), places);
    throw new HostError(
      "config",
      `"${name}" is ${state} in ${shortPath(target.file, places)}, but ${place} overrides that.`,
      {
        hint: scope ? "Leave out --scope." : "Change it there.",
      },
    );
  }

  const isShared = edited.layers.some((layer) => layer.scope === "project" && layer.file === target.file);
  const pending = await recordSwitch(context, name, config, edited, isShared && !isAlready);

  const where = target.privacy === "always" ? "for you, in this project" : `in ${shortPath(target.file, places)}`;
  if (context.flags.json)
    context.printJson({ name, enabled, changed: !isAlready, file: isAlready ? undefined : target.file });
  else context.out.line(green("✓"), " ", bold(name), isAlready ? ` is already ${state}.` : ` is ${state} ${where}.`);
  if (pending) context.warn(`${pending} Run: mcp trust`);
}

/** Approves the user's edit of a project's file where all else was approved. Gives what still needs approval. */
async function recordSwitch(
  { places, flags }: Context,
  name: string,
  before: Config,
  after: Config,
  isProjectEdited: boolean,
): Promise<string | undefined> {
  if (flags.config !== undefined) return undefined;
  const approvals = new Approvals(places);
  const rulesOf = (config: Config) => new ProjectRules(config, approvals, places);
  const [previous, entry] = [before, after].map(({ servers }) => servers.find((server) => server.name === name));
  if (!previous || !entry) return undefined;
  if (isProjectEdited) {
    const [was, item] = [serverItem(previous, places), serverItem(entry, places)];
    const items = [
      ...(rulesOf(before).isApproved ? [rulesOf(after).item] : []),
      ...(approvals.has(was) && was.content === item.content ? [item] : []),
    ];
    if (items.length > 0) await approvals.approve(items);
    if (!entry.enabled && !rulesOf(after).isApproved) return "The project can undo this until its rules are approved.";
  }
  const server = admit(entry, { places, config: after, approvals, projectRules: rulesOf(after) });
  return server instanceof HostError && server.code === "pending_approval" ? server.message : undefined;
}
