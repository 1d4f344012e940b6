import { HostError } from "../../../base/errors.js";
import { stableJson } from "../../../base/json.js";
import { shortPath } from "../../../base/places.js";
import { entryPaths } from "../../../edit/entries.js";
import { connectionOf } from "../../../move/formats.js";
import { entryEdits, type HostFiles } from "../../../move/host-files.js";
import { restoreLayout, stateOf } from "../../../move/layout.js";
import { planReturns, type Released, type Restored } from "../../../move/plan-returns.js";
import { installKey, readInstalls, updateInstalls } from "../../../move/record.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { green } from "../../render/printer.js";
import { changeReport, type EntryChange, makeChanges } from "../../setup/changes.js";
import { chosenHosts, eachHost } from "../install/each-host.js";

interface Flags {
  scope?: string;
  dryRun?: boolean;
  yes?: boolean;
}

// The last host in is the first out, so that each finds our own files as it left them.
export const uninstall: Handler<Flags> = (context, words, flags) =>
  eachHost(context, chosenHosts(context, words, flags.scope).reverse(), (host) => uninstallFrom(context, host, flags));

async function uninstallFrom(context: Context, host: HostFiles, flags: Flags): Promise<object> {
  const { places, out } = context;
  const installs = readInstalls(places);
  const { servers, gateways, released, left } = await planReturns(host, installs, context.flags.from);
  const nameOf = ({ path }: Restored) => path.at(-1) ?? "";
  const lost = servers.flatMap((server) => server.losses.map((loss) => ({ name: nameOf(server), ...loss })));
  for (const { name, what } of lost)
    context.warn(`${name} goes back without ${what}, which ${host.title} cannot hold.`);
  for (const { name, reason } of left) context.warn(`${name} stays behind mcpmoor. ${reason}`);
  const isSerious = lost.some((loss) => loss.isSerious);
  if (isSerious && !flags.yes && !flags.dryRun) {
    const message = "A limit, or a setting that a server may need, would be lost.";
    if (!context.io.isInteractive) throw new HostError("usage", message, { hint: "To go on all the same, add --yes." });
    if (!(await context.ask({ kind: "confirm", message: `${message} Go on?` })))
      return { applied: false, changes: [], restored: [], lost: [], left };
  }

  // A server without an entry of its own is still served by the gateway.
  const removed = left.some(({ needsGateway }) => needsGateway) ? [] : gateways;
  const kept = released.filter(({ entry, fields }) => stableJson(entry.fields) !== stableJson(fields));
  // The host's files come first, so that no entry ever points at a copy that is gone.
  const changes = [...[...servers, ...removed].map(restoring), ...kept.map(releasing)];
  const before = [...new Set(changes.map(({ target }) => target.file))].map(stateOf);
  const isApplied = await makeChanges(context, changes, flags);
  const key = installKey(host);
  const record = installs.hosts[key];
  if (isApplied && record) {
    for (const state of before) {
      const history = record.files[state.file];
      if (history) await restoreLayout(state, history);
    }
    if (left.length === 0) await updateInstalls(places, ({ hosts }) => void delete hosts[key]);
  }

  const restored = servers.map(nameOf);
  if (isApplied && !context.flags.json) {
    const given = restored.length > 0 ? ` It starts ${restored.join(", ")} by itself again.` : "";
    if (changes.length > 0) out.line(green("✓"), ` Removed mcpmoor from ${host.title}.${given} Restart it.`);
    else if (left.length === 0) out.line(`${host.title} does not run mcp serve in ${host.scope} scope.`);
    for (const { layer, entry, fields } of kept)
      if (fields && !("movedFrom" in fields))
        out.line(`  ${entry.name} is also still in ${shortPath(layer.file, places)}.`);
    if (removed.some(({ to }) => stableJson(to ?? "").includes('"serve"')))
      out.line("  The entry for mcp serve that it had before is back. To remove that too, run this again.");
  }
  return {
    applied: isApplied,
    changes: changes.map(changeReport),
    restored,
    lost: lost.map(({ name, what }) => ({ name, what })),
    left: left.map(({ name, reason }) => ({ name, reason })),
  };
}

function restoring({ file, path, from, to, shown }: Restored): EntryChange {
  const before = shown.from && connectionOf(shown.from);
  return { target: { file }, name: path.at(-1) ?? "", before, after: shown.to, plan: entryEdits(path, from, to) };
}

function releasing({ layer: { file }, entry, fields }: Released): EntryChange {
  const { name, path = [] } = entry;
  return {
    target: { file },
    name,
    before: entry.fields,
    after: fields,
    plan: (current) =>
      fields
        ? [{ path: [...path.map(String), "movedFrom"], value: fields.movedFrom }]
        : entryPaths(current, name).map((path) => ({ path })),
  };
}
