import { HostError } from "../../../base/errors.js";
import { type JsonObject, stableJson } from "../../../base/json.js";
import { count } from "../../../base/words.js";
import { hostNamed, otherHosts } from "../../../config/hosts.js";
import { definitionOf, type ServerEntry } from "../../../config/model.js";
import type { Copy, CopyOptions } from "../../../edit/copies.js";
import { scopeNamed } from "../../../edit/targets.js";
import { Approvals } from "../../../trust/approvals.js";
import { serverItem } from "../../../trust/items.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { green } from "../../render/printer.js";
import { changeReport, copying, makeChanges } from "../../setup/changes.js";
import { type KeychainFlags, SecretMoves } from "../../setup/move-secrets.js";
import { configToEdit, namedTarget } from "../../setup/named-file.js";
import { assertFound, type HostCopy, planImport, readWhole } from "./plan.js";

interface Flags extends KeychainFlags {
  scope?: string;
  force?: boolean;
}

export const importServers: Handler<Flags> = async (context, [hostName = "", ...names], flags) => {
  const { places } = context;
  if (hostName.toLowerCase() === "opencode")
    throw new HostError("usage", "OpenCode's files are read as they are, so there is nothing to import.");
  const only = hostName.toLowerCase() === "all" ? undefined : hostNamed(hostName, ["all"]);
  const scope = scopeNamed(flags.scope);
  const { layers } = await configToEdit(context);
  const options: CopyOptions = { scope, force: flags.force, target: namedTarget(context, layers, scope) };
  const readings = await Promise.all((only ? [only] : otherHosts()).map((host) => readWhole(host, places)));
  const unread = readings.flatMap(({ host, fault }) => (fault ? { host: host.id, reason: fault } : []));
  if (only && unread[0]) throw new HostError("config", unread[0].reason, { hint: "Fix it, and try again." });
  for (const { host, reason } of unread) context.warn(`Nothing is copied from ${host}. ${reason}`);

  const isChosen = ({ entry }: Copy) => names.length === 0 || names.includes(entry.name);
  const asWritten = planImport(readings, layers, places, options);
  assertFound(asWritten, names, only, places);
  const moves = new SecretMoves(context, flags, options.target);
  const rewrite = await offerKeychain(asWritten.filter(isChosen), moves);
  const copies = planImport(readings, layers, places, { ...options, rewrite }).filter(isChosen);

  const fresh = copies.filter(({ obstacle, isPresent }) => !obstacle && !isPresent);
  const left = copies.filter(({ obstacle }) => obstacle);
  const label = ({ entry, host }: HostCopy) => (only ? entry.name : `${entry.name} of ${host.title}`);
  for (const copy of left) context.warn(`${label(copy)} is not copied. ${copy.obstacle}`);
  for (const copy of fresh) for (const loss of copy.losses) context.warn(`${label(copy)}: ${loss}`);
  if (!flags.dryRun && !flags.yes && !context.io.isInteractive)
    refuseUnapproved(fresh, options.target !== undefined, context);

  const changes = fresh.map((copy) => copying(copy, flags.force));
  const written = fresh.map(({ entry, fields, scope }) => ({ name: entry.name, fields, scope }));
  const isApplied = await makeChanges(context, changes, { ...flags, beforeWrite: () => moves.save(written) });
  const present = copies.filter(({ isPresent }) => isPresent).map(({ entry }) => entry.name);
  const hosts = [...new Set(copies.map(({ host }) => host))];
  if (context.flags.json) {
    context.printJson({
      host: only?.id ?? "all",
      ...(!only && { hosts: hosts.map(({ id }) => id), unread }),
      applied: isApplied,
      changes: changes.map(changeReport),
      present,
      skipped: left.map(({ entry, host, obstacle }) => ({
        name: entry.name,
        ...(!only && { host: host.id }),
        reason: obstacle,
      })),
      keychain: moves.namesIn(written),
    });
  } else if (isApplied) {
    const already = present.length > 0 ? ` Already here: ${present.join(", ")}.` : "";
    const from = hosts.map(({ title }) => title).join(", ");
    context.out.line(green("✓"), ` Copied ${count(fresh.length, "server")} from ${from}.${already}`);
    if (!options.target && fresh.some((copy) => copy.scope === "project"))
      context.out.line("To approve the project's servers, run: mcp trust");
  }
  return left.length === copies.length ? 2 : 0;
};

/** An entry that several hosts have is asked about once. */
async function offerKeychain(copies: Copy[], moves: SecretMoves): Promise<CopyOptions["rewrite"]> {
  const keyOf = ({ name }: ServerEntry, fields: JsonObject) => stableJson([name, fields]);
  const rewritten = new Map<string, JsonObject>();
  for (const { entry, fields, isPresent } of copies) {
    const key = keyOf(entry, fields);
    if (isPresent || !definitionOf(entry) || rewritten.has(key)) continue;
    rewritten.set(key, await moves.offer(entry.name, fields));
  }
  return (entry, fields) => rewritten.get(keyOf(entry, fields)) ?? fields;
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
