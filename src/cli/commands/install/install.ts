import { realpathSync } from "node:fs";
import { HostError } from "../../../base/errors.js";
import { stableJson } from "../../../base/json.js";
import { count } from "../../../base/words.js";
import { valueAt } from "../../../config/document.js";
import { loadConfig } from "../../../config/load.js";
import { referencesIn } from "../../../config/placeholders.js";
import { type Copy, planCopies } from "../../../edit/copies.js";
import { alreadyExists, entryPaths } from "../../../edit/entries.js";
import { type EditPlan, previewEdit } from "../../../edit/file.js";
import { GATEWAY_NAME, type Installation, installationFor } from "../../../edit/gateway-entry.js";
import { scopeNamed } from "../../../edit/targets.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { green } from "../../render/printer.js";
import { changeReport, copying, type EntryChange, makeChanges } from "../../setup/changes.js";

interface Flags {
  scope?: string;
  move?: boolean;
  search?: boolean;
  force?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

export const install: Handler<Flags> = async (context, [hostName = ""], flags) => {
  const { places, out } = context;
  if (context.flags.config !== undefined)
    throw new HostError("usage", "install registers the whole config, so it takes no --config.");
  const scope = scopeNamed(flags.scope, ["user", "project"]) === "project" ? "project" : "user";
  const config = await loadConfig(places, context.configOptions);
  const host = await installationFor(hostName, scope, config.layers, places);

  // The project's servers are the team's, so only an installation in the project moves them.
  const theirs = host.layers.filter((layer) => (layer.scope === "project") === (scope === "project"));
  const loaded = config.layers.filter((layer) => layer.host || !host.layers.includes(layer));
  const copies = planCopies(theirs, loaded, places, { force: flags.force, ownOnly: true }).filter(
    ({ entry }) => entry.name !== GATEWAY_NAME,
  );
  const movable = copies.filter(({ obstacle, losses }) => !obstacle && losses.length === 0);
  const isMoving = movable.length > 0 && (flags.move ?? (await offerToMove(context, host, movable, flags)));
  const moved = isMoving ? movable : [];

  const inScope = config.servers.filter((entry) => scope === "project" || !entry.fromProject);
  const served = [...inScope.map((entry) => entry.fields), ...moved.map((copy) => copy.fields)];
  const gateway = await registration(context, host, variablesOf(served), flags);
  // Copies come first: should a later write fail, no server is lost.
  const changes = [
    ...moved.filter((copy) => !copy.isPresent).map((copy) => copying(copy, flags.force)),
    ...gateway,
    ...moved.flatMap(removals),
  ];
  const isApplied = await makeChanges(context, changes, flags);

  const left = copies.filter((copy) => !moved.includes(copy));
  if (flags.move || isMoving) {
    for (const { entry, obstacle, losses } of left)
      context.warn(`${entry.name} stays in ${host.title}. ${obstacle ?? losses[0]}`);
  }
  if (scope === "project")
    context.warn("The entry holds this machine's paths. Others must run mcp install themselves.");
  if (context.flags.json) {
    const names = (list: Copy[]) => list.map(({ entry }) => entry.name);
    const report = { applied: isApplied, changes: changes.map(changeReport), moved: names(moved), left: names(left) };
    return void context.printJson({ host: hostName, file: host.target.file, ...report });
  }
  if (isApplied && changes.length === 0) out.line(green("✓"), ` ${host.title} already runs mcp serve.`);
  else if (isApplied) out.line(green("✓"), ` ${host.title} now runs mcp serve. Restart it to see the tools.`);
  if (isApplied && moved.some((copy) => copy.scope !== "user"))
    out.line("To let the moved servers start in this folder, run: mcp trust");
  if (!isMoving && movable.length > 0) {
    out.line(`${host.title} also has ${count(movable.length, "server")} of its own, so a tool may appear twice.`);
    out.line(
      `To move them into our config, run: mcp install ${hostName}${flags.scope ? ` --scope ${scope}` : ""} --move`,
    );
  }
};

async function offerToMove(context: Context, host: Installation, copies: Copy[], flags: Flags): Promise<boolean> {
  if (flags.yes || flags.dryRun || !context.io.isInteractive) return false;
  const names = copies.map(({ entry }) => entry.name).join(", ");
  const message = `Move ${names} from ${host.title} into our config, so that no tool appears twice?`;
  return context.ask({ kind: "confirm", message, initial: true });
}

/** Absolute paths, because a host that is started from a desktop has neither `mcp` nor `node` on its PATH. */
async function registration(
  context: Context,
  host: Installation,
  variables: string[],
  flags: Flags,
): Promise<EntryChange[]> {
  const { agent, from } = context.flags;
  const command = [
    process.execPath,
    realpathSync(context.io.argv[0] ?? ""),
    "serve",
    ...(flags.search ? ["--search"] : []),
    ...(agent === undefined ? [] : ["--agent", agent]),
    ...(from === undefined ? [] : ["--from", from]),
  ];
  const change: EntryChange = {
    target: host.target,
    name: GATEWAY_NAME,
    plan: (file) => [host.register(file, command, variables)],
  };
  await previewEdit(host.target, (file) => {
    const path = host.locate(file);
    change.before = path && valueAt(file, path);
    change.after = host.register(file, command, variables).value;
    return [];
  });
  if (stableJson(change.before) === stableJson(change.after)) return [];
  const isOurs = stableJson(change.before ?? "serve").includes('"serve"');
  if (!isOurs && !flags.force) throw alreadyExists(GATEWAY_NAME, host.target.file);
  return [change];
}

function removals({ entry: { name }, sources }: Copy): EntryChange[] {
  return sources.flatMap((layer) =>
    layer.entries
      .filter((entry) => entry.name === name)
      .map(({ path = [], fields }) => {
        const plan: EditPlan = (file) =>
          (layer.host ? [path.map(String)] : entryPaths(file, name)).map((path) => ({ path }));
        return { target: { file: layer.file }, name, before: fields, plan };
      }),
  );
}

/** The variables that the served entries read, which some hosts pass on only when they are named. */
function variablesOf(entries: Record<string, unknown>[]): string[] {
  const read = entries.flatMap((fields) => [
    ...referencesIn(stableJson(fields)).flatMap((reference) => (reference.startsWith("$") ? reference.slice(1) : [])),
    ...(Array.isArray(fields.inheritEnv) ? fields.inheritEnv.map(String) : []),
  ]);
  return [...new Set(read)].filter((name) => /^\w+$/.test(name)).sort();
}
