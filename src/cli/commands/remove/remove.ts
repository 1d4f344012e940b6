import { HostError } from "../../../base/errors.js";
import { shortPath } from "../../../base/places.js";
import { shellWord } from "../../../base/words.js";
import { lockPathFor, readLock } from "../../../catalog/lock-file.js";
import { updateLock } from "../../../check/locks.js";
import { describePlace, loadConfig } from "../../../config/load.js";
import { type EntryLocation, isDefining } from "../../../config/model.js";
import { movedFrom } from "../../../config/moved.js";
import { entryPaths } from "../../../edit/entries.js";
import { editFile } from "../../../edit/file.js";
import { scopeNamed, targetOfLayer } from "../../../edit/targets.js";
import { ListingOrigins } from "../../../registry/origins.js";
import { Approvals } from "../../../trust/approvals.js";
import type { Handler } from "../../command.js";
import { bold, green } from "../../render/printer.js";
import { entryLocations } from "../../setup/find-entry.js";

export const remove: Handler<{ scope?: string; force?: boolean }> = async (context, [name = ""], flags) => {
  const { places } = context;
  const scope = scopeNamed(flags.scope);
  const all = entryLocations(name, await loadConfig(places, context.configOptions), context);
  const inScope = all.filter(({ layer }) => scope === undefined || layer.scope === scope);
  const chosen = inScope.findLast(({ entry }) => isDefining(entry)) ?? inScope.at(-1);
  if (!chosen) {
    const scopes = [...new Set(all.map(({ layer }) => layer.scope))];
    throw new HostError("unknown_name", `"${name}" is in ${scopes.join(" and ")} scope, not in ${scope}.`);
  }
  const isPrivate = chosen.layer.scope === "local" && !chosen.layer.host;
  const file = isPrivate ? "your own servers for this project" : shortPath(chosen.layer.file, places);
  const disable = `To switch it off, run: mcp disable ${shellWord(name)}`;
  if (!targetOfLayer(chosen.layer, places))
    throw new HostError("config", `"${name}" comes from ${file}, which cannot be edited.`, { hint: disable });
  if (chosen.layer.host && !flags.force && context.flags.config === undefined) {
    throw new HostError("usage", `"${name}" is in ${file}, which another host reads too.`, {
      hint: `${disable}\nTo remove it from that host as well, add --force.`,
    });
  }
  const hosts = Object.keys(movedFrom(chosen.entry));
  if (hosts.length > 0 && !flags.force) {
    const undo = `mcp uninstall ${hosts.map(shellWord).join(" ")}${chosen.layer.scope === "project" ? " --scope project" : ""}`;
    throw new HostError("usage", `"${name}" was moved from ${hosts.join(" and ")}, which would be left without it.`, {
      hint: `To give it back, run: ${undo}\nTo remove it all the same, add --force.`,
    });
  }

  const erase = async ({ layer, entry }: EntryLocation) => {
    const target = targetOfLayer(layer, places);
    if (!target) return;
    await editFile(target, (current) =>
      (layer.host ? [(entry.path ?? []).map(String)] : entryPaths(current, name)).map((path) => ({ path })),
    );
  };
  await erase(chosen);
  const rest = all.filter((mention) => mention !== chosen);
  await new ListingOrigins(places).set(chosen.layer.file, name, undefined);
  // A project's lock file is the team's, and `mcp check` reports what is gone from it.
  const lock = chosen.layer.scope === "project" ? undefined : lockPathFor(chosen.layer, places);
  const isShared = rest.some(({ layer, entry }) => isDefining(entry) && lockPathFor(layer, places) === lock);
  if (lock && !isShared && readLock(lock)?.has(name)) await updateLock(lock, (servers) => servers.delete(name));
  const survivor = rest.findLast(({ entry }) => isDefining(entry));
  if (!survivor && context.flags.config === undefined) {
    // Left behind, the private switch and the approval would apply to the next server of this name.
    for (const mention of rest) if (mention.layer.scope === "local" && !mention.layer.host) await erase(mention);
    const [approvals, item] = [new Approvals(places), { kind: "server", name, content: "" } as const];
    if (approvals.previous(item) !== undefined) await approvals.revoke([item]);
  }

  const remains = survivor && { file: survivor.layer.file, line: survivor.entry.lineOf([]) };
  if (context.flags.json)
    context.printJson({ removed: name, scope: chosen.layer.scope, file: chosen.layer.file, remains });
  else context.out.line(green("✓"), " Removed ", bold(name), ` from ${file}.`);
  if (remains) context.warn(`"${name}" is also defined at ${describePlace(remains, places)}.`);
};
