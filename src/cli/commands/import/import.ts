import { existsSync } from "node:fs";
import { HostError } from "../../../base/errors.js";
import { shortPath } from "../../../base/places.js";
import { didYouMean } from "../../../base/suggest.js";
import { count } from "../../../base/words.js";
import { hostNamed, type OtherHost } from "../../../config/hosts.js";
import { describeProblem } from "../../../config/load.js";
import type { Layer } from "../../../config/model.js";
import { readHost } from "../../../config/other-hosts.js";
import { type Copy, planCopies } from "../../../edit/copies.js";
import { scopeNamed } from "../../../edit/targets.js";
import { Approvals } from "../../../trust/approvals.js";
import { serverItem } from "../../../trust/items.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { green } from "../../render/printer.js";
import { changeReport, copying, makeChanges } from "../../setup/changes.js";
import { configToEdit, namedTarget } from "../../setup/named-file.js";

interface Flags {
  scope?: string;
  force?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

export const importServers: Handler<Flags> = async (context, [hostName = "", ...names], flags) => {
  const { places } = context;
  if (hostName.toLowerCase() === "opencode")
    throw new HostError("usage", "OpenCode's files are read as they are, so there is nothing to import.");
  const host = hostNamed(hostName);
  const scope = scopeNamed(flags.scope);
  const { layers } = await configToEdit(context);
  const options = { scope, force: flags.force, target: namedTarget(context, layers, scope) };
  const copies = choose(planCopies(await readWhole(host, context), layers, places, options), names, host, context);

  const fresh = copies.filter(({ obstacle, isPresent }) => !obstacle && !isPresent);
  const skipped = copies.flatMap(({ entry, obstacle }) => (obstacle ? { name: entry.name, reason: obstacle } : []));
  for (const { name, reason } of skipped) context.warn(`${name} is not copied. ${reason}`);
  for (const { entry, losses } of fresh) for (const loss of losses) context.warn(`${entry.name}: ${loss}`);
  if (!flags.dryRun && !flags.yes && !context.io.isInteractive)
    refuseUnapproved(fresh, options.target !== undefined, context);

  const changes = fresh.map((copy) => copying(copy, flags.force));
  const isApplied = await makeChanges(context, changes, flags);
  const present = copies.filter(({ isPresent }) => isPresent).map(({ entry }) => entry.name);
  if (context.flags.json) {
    context.printJson({ host: host.id, applied: isApplied, changes: changes.map(changeReport), present, skipped });
  } else if (isApplied) {
    const already = present.length > 0 ? ` Already here: ${present.join(", ")}.` : "";
    context.out.line(green("✓"), ` Copied ${count(fresh.length, "server")} from ${host.title}.${already}`);
    if (!options.target && fresh.some((copy) => copy.scope === "project"))
      context.out.line("To approve the project's servers, run: mcp trust");
  }
  return skipped.length === copies.length ? 2 : 0;
};

async function readWhole(host: OtherHost, { places }: Context): Promise<Layer[]> {
  const layers = await readHost(host, places);
  const broken = layers.flatMap((layer) => layer.problems).find(({ severity }) => severity !== "note");
  if (broken) throw new HostError("config", describeProblem(broken, places), { hint: "Fix it, and try again." });
  return layers;
}

function choose(copies: Copy[], names: string[], host: OtherHost, { places }: Context): Copy[] {
  if (copies.length === 0) {
    const files = host.files(places).filter(({ holdsServers }) => holdsServers !== false);
    const looked = files.map(({ path }) => shortPath(path, places) + (existsSync(path) ? "" : " (absent)"));
    throw new HostError("config", `${host.title} has no servers to copy.`, { hint: `Looked in: ${looked.join(", ")}` });
  }
  const known = copies.map(({ entry }) => entry.name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return copies.filter(({ entry }) => names.length === 0 || names.includes(entry.name));
  throw new HostError("unknown_name", `${host.title} has no server "${unknown}".`, {
    hint: didYouMean(unknown, known) ?? `Its servers are: ${known.join(", ")}.`,
  });
}

/** The user's own files need no approval, so copying a project's entry into one approves it. */
function refuseUnapproved(copies: Copy[], isToNamedFile: boolean, { places, flags }: Context): void {
  const approvals = new Approvals(places, flags.trust);
  const names = copies
    .filter(({ entry, scope }) => entry.origin.scope === "project" && (scope !== "project" || isToNamedFile))
    .filter(({ entry }) => !approvals.has(serverItem(entry, places)))
    .map(({ entry }) => entry.name);
  if (names.length === 0) return;
  throw new HostError(
    "pending_approval",
    `Copied out of the project, ${names.join(", ")} would run without approval.`,
    {
      hint: "See the change with --dry-run, then add --yes.",
    },
  );
}
