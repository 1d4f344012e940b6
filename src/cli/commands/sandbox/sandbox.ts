import { dirname } from "node:path";
import { HostError } from "../../../base/errors.js";
import { stableJson } from "../../../base/json.js";
import { shortPath } from "../../../base/places.js";
import { describePlace } from "../../../config/load.js";
import { definitionOf, type ServerEntry } from "../../../config/model.js";
import { isOwnLayer } from "../../../config/moved.js";
import { entryPaths, placeFor } from "../../../edit/entries.js";
import { editFile } from "../../../edit/file.js";
import { SCOPES, targetOfLayer, targetOfScope } from "../../../edit/targets.js";
import { Snapshot } from "../../../host/snapshot.js";
import { allowingCommand, currentRefusals } from "../../../sandbox/advice.js";
import { sandboxProblem } from "../../../sandbox/available.js";
import { describeReach, grantsOf, reachOf } from "../../../sandbox/grants.js";
import { allowanceFor } from "../../../sandbox/hosts.js";
import { serverItem } from "../../../trust/items.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { bold, dim, green } from "../../render/printer.js";
import { type GrantFlags, hasGrants, withGrants } from "../../setup/grant-flags.js";
import { namedTarget } from "../../setup/named-file.js";

export const sandbox: Handler<GrantFlags> = async (context, [name = ""], flags) => {
  const { out, places } = context;
  let snapshot = await Snapshot.take(places, context.snapshotOptions);
  const kind = reachOf(snapshot.entry(name))?.kind;
  if (kind === undefined) throw new HostError("usage", `"${name}" is a remote server. Only a local one has a sandbox.`);
  if (hasGrants(flags)) {
    if (kind === "container") throw new HostError("usage", `"${name}" is left to its container, and has no sandbox.`);
    snapshot = await widen(context, snapshot, name, flags);
  }

  const entry = snapshot.entry(name);
  const reach = reachOf(entry);
  const refused = refusalsOf(entry, context);
  const problem = reach?.kind === "sandbox" ? await sandboxProblem(places) : undefined;
  if (context.flags.json) {
    const list = refused.map(({ time, ...refusal }) => ({ ...refusal, time: new Date(time).toISOString() }));
    context.printJson({ name, ...reach, refused: list, problem: problem?.toJSON() });
    return;
  }
  out.line(bold(name), dim(`  ${describePlace(entry.originOf(["sandbox"]), places)}`));
  if (reach) out.prose(describeReach(reach), "    ");
  if (reach?.kind === "unconfined")
    out.prose('To confine it, add "sandbox": true to its entry, or pass a grant here.', "    ");
  for (const refusal of refused) {
    const why = refusal.address ? `, which stands for ${refusal.address}` : "";
    out.line("    ", `Refused ${allowanceFor(refusal)}${why}`, dim(`  ${new Date(refusal.time).toISOString()}`));
    out.line("      ", `To allow it, run: ${allowingCommand(name, [refusal])}`);
  }
  if (problem) for (const line of [problem.message, ...(problem.hint ?? "").split("\n")]) context.warn(line);
};

/** Nothing is resolved, so an entry need not be approved, and a host from a placeholder counts as not allowed. */
function refusalsOf(entry: ServerEntry, { places }: Context) {
  const definition = definitionOf(entry);
  if (definition?.type !== "local" || !definition.sandbox) return [];
  const { network } = definition.sandbox === true ? {} : definition.sandbox;
  const plain = Array.isArray(network) ? network.filter((host) => !/[{<]/.test(host)) : network;
  return currentRefusals(grantsOf(entry, { network: plain }, places));
}

/** Edits the file that sets its sandbox. Another host's file, or OpenCode's, gets one of ours over it. */
async function widen(context: Context, before: Snapshot, name: string, flags: GrantFlags): Promise<Snapshot> {
  const { places } = context;
  const entry = before.entry(name);
  const origin = entry.originOf(["sandbox"]);
  const scope = SCOPES.find((known) => known === origin.scope);
  if (!scope) throw new HostError("denied", `Your administrator sets this, at ${describePlace(origin, places)}.`);
  const { layers } = before.config;
  const layer = layers.findLast((one) => one.file === origin.file && isOwnLayer(one));
  const target =
    namedTarget(context, layers, undefined) ??
    (layer && targetOfLayer(layer, places)) ??
    targetOfScope(scope, places, { ownOnly: true });
  const value = withGrants(entry.fields.sandbox, flags, places, scope === "project" ? dirname(target.file) : undefined);
  await editFile(target, (file) => [
    { path: [...(entryPaths(file, name)[0] ?? placeFor(file, name)), "sandbox"], value },
  ]);

  const after = await Snapshot.take(places, context.snapshotOptions);
  const edited = after.entry(name);
  if (stableJson(edited.fields.sandbox) !== stableJson(value))
    context.warn(`${describePlace(edited.originOf(["sandbox"]), places)} overrides this.`);
  // The user has asked for this change, and for no other that a project's file may have had meanwhile.
  const isOwnEdit = stableJson(edited.fields) === stableJson({ ...entry.fields, sandbox: value });
  const [was, now] = [serverItem(entry, places), serverItem(edited, places)];
  if (isOwnEdit && before.approvals.previous(was) === was.content) await after.approvals.approve([now]);
  if (!context.flags.json)
    context.out.line(
      green("✓"),
      ` Changed ${target.privacy === "always" ? "your own entry for this project" : shortPath(target.file, places)}.`,
    );
  return after;
}
