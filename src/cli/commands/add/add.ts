import { basename, dirname } from "node:path";
import { asHostError, HostError } from "../../../base/errors.js";
import { isObject, stableJson } from "../../../base/json.js";
import { isInside, type Places, shortPath } from "../../../base/places.js";
import { shellWord } from "../../../base/words.js";
import { isOwnFile } from "../../../config/deferred.js";
import { literalSecrets } from "../../../config/literal-secrets.js";
import { describePlace, describeProblem, loadConfig } from "../../../config/load.js";
import type { ServerEntry } from "../../../config/model.js";
import { hasDeferred } from "../../../config/placeholders.js";
import { OPENCODE_FILES, OWN_FILES } from "../../../config/sources.js";
import { alreadyExists, putEntry } from "../../../edit/entries.js";
import { type EditPlan, editFile, previewEdit } from "../../../edit/file.js";
import { isOpenCodeFile, unfitForOpenCode } from "../../../edit/opencode-fit.js";
import { type EditScope, scopeNamed, targetOfScope } from "../../../edit/targets.js";
import { ListingOrigins } from "../../../registry/origins.js";
import { isExact, pinOf } from "../../../registry/pins.js";
import { describeReach, reachOf } from "../../../sandbox/grants.js";
import { Approvals } from "../../../trust/approvals.js";
import { serverItem } from "../../../trust/items.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { openHost } from "../../open-host.js";
import { bold, dim, green } from "../../render/printer.js";
import { printState, stateReport } from "../../render/state.js";
import { type KeychainFlags, SecretMoves } from "../../setup/move-secrets.js";
import { configToEdit, namedTarget } from "../../setup/named-file.js";
import { confinedFields, type SandboxFlags } from "./confine.js";
import { withNewestVersion } from "./from-preset.js";
import { listPresets } from "./list-presets.js";
import { type ListingFlags, wantedListing } from "./listing-request.js";
import { newServers } from "./new-servers.js";
import type { AddRequest, NewServer } from "./request.js";
import { reviewListing } from "./review-listing.js";

interface Flags extends ListingFlags, SandboxFlags, KeychainFlags {
  scope?: string;
  url?: string;
  force?: boolean;
  connect?: boolean;
  list?: boolean;
}

export const add: Handler<Flags> = async (context, operands, flags) => {
  if (flags.list) return listPresets(context);
  const { places, out } = context;
  const config = await configToEdit(context);
  const taken = flags.force ? [] : config.servers.map(({ name }) => name);
  const request = await requestOf(context, operands, flags, taken);
  const named = namedTarget(context, config.layers, flags.scope);
  const assertFree = (name: string | undefined) => {
    const existing = config.servers.find((entry) => entry.name === name);
    if (existing && !flags.force) throw alreadyExists(existing.name, describePlace(existing.origin, places));
  };
  // Before a listing's questions are asked.
  assertFree(wantedListing(request, places)?.name);
  const given = await newServers(context, request, flags);
  for (const { name } of given) assertFree(name);
  const moves = new SecretMoves(context, flags, named);
  const servers: (NewServer & { scope: EditScope })[] = [];
  const shared =
    named ?? (request.scope === "project" ? targetOfScope("project", places, { ownOnly: true }) : undefined);
  for (const server of given) {
    server.fields = await confinedFields(context, server, flags, shared && dirname(shared.file));
    if (server.preset && flags.connect !== false) server.fields = await withNewestVersion(context, server.fields);
    if (server.listed) await reviewListing(context, server, server.listed, flags);
    servers.push({ ...server, fields: await moves.offer(server.name, server.fields), scope: request.scope });
  }
  const ownOnly = servers.some(({ fields }) => unfitForOpenCode(fields));
  const target = named ?? targetOfScope(request.scope, places, { ownOnly });
  for (const server of servers) {
    if (request.scope === "project" || (named && isProjectsFile(named.file, places))) refuseSecrets(server);
    if (named) refuseMisread(server, named.file);
  }

  const plan: EditPlan = (file) => servers.flatMap(({ name, fields }) => putEntry(file, name, fields, !!flags.force));
  const keychain = moves.namesIn(servers);
  if (keychain.length > 0) await previewEdit(target, plan).then(() => moves.save(servers));
  await editFile(target, plan);
  for (const server of servers) await recordOrigin(server, target.file, places);
  const where =
    named || request.scope !== "local" ? shortPath(target.file, places) : "your own servers for this project";
  for (const { name, fields, preset } of context.flags.json ? [] : servers) {
    out.line(green("✓"), " Added ", bold(name), ` to ${where}.`);
    const reach = reachOf({ type: fields.type === "remote" ? "remote" : "local", fields });
    // Otherwise its state says this.
    if (reach && flags.connect === false && (preset || fields.sandbox)) out.line("  ", dim(describeReach(reach)));
    const pin = pinOf(fields.command);
    if (pin && pin.type !== "oci" && pin.type !== "nuget" && !isExact(pin))
      out.line("  ", dim(`It has no exact version. To pin it, run: mcp update ${shellWord(name)}`));
  }

  const isAgreed = flags.yes || flags.sandbox === false || context.io.isInteractive;
  const waiting = isAgreed
    ? []
    : servers.filter(
        ({ listed, fields }) =>
          listed && reachOf({ type: fields.type === "remote" ? "remote" : "local", fields })?.kind === "unconfined",
      );
  for (const { name } of waiting)
    context.warn(`"${name}" has no sandbox, so it was not started.${named ? "" : " To let it run, run: mcp trust"}`);
  const added = await approve(
    context,
    servers.filter((server) => !waiting.includes(server)),
    target.file,
  );
  const states = flags.connect === false || added.length === 0 ? [] : await connect(context, added);
  if (context.flags.json) {
    const scope = named ? "project" : request.scope;
    context.printJson({ added: servers.map(({ name }) => name), scope, file: target.file, servers: states, keychain });
  }
};

async function requestOf(
  context: Context,
  [name, ...words]: string[],
  flags: Flags,
  taken: string[],
): Promise<AddRequest> {
  const scope = scopeNamed(flags.scope);
  if (name === undefined && flags.url === undefined && context.io.isInteractive)
    return (await import("./wizard.js")).askWhatToAdd(context, scope, taken);
  const { argv } = context.io;
  const afterDashes = argv.includes("--") ? argv.length - argv.indexOf("--") - 1 : 0;
  return {
    name: afterDashes > words.length ? undefined : name,
    words: flags.url === undefined ? words : [flags.url, ...words],
    isCommand: afterDashes > 0,
    looseFlag: looseFlag(argv, words, afterDashes),
    scope: scope ?? "local",
  };
}

/** One of our flags that stands after the first of `words`, where that word is not behind `--`. */
function looseFlag(argv: string[], words: string[], afterDashes: number): string | undefined {
  if (words.length <= afterDashes) return undefined;
  const own = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  const loose = words.slice(0, words.length - afterDashes);
  const start = loose.reduceRight((before, word) => own.slice(0, before).lastIndexOf(word), own.length);
  return own
    .slice(start)
    .find((word) => /^-./.test(word))
    ?.split("=")[0];
}

function isProjectsFile(file: string, { project, inGit }: Places): boolean {
  return inGit && isInside(project, file) && [...OPENCODE_FILES, ...OWN_FILES].includes(basename(file));
}

function refuseSecrets({ name, fields }: NewServer): void {
  const [secret] = literalSecrets(name, fields);
  if (!secret) return;
  throw new HostError("usage", `"${secret.field}" holds a secret, and a project's file is shared.`, {
    hint: `Write {env:${secret.variable}} in its place and set that variable, or keep it to yourself with --scope local.`,
  });
}

/** With `--config`, the entry can go to no other file. */
function refuseMisread({ fields }: NewServer, file: string): void {
  const hint = "Name an mcpmoor.json instead, or leave out --config.";
  const unfit = isOpenCodeFile(file) ? unfitForOpenCode(fields) : undefined;
  if (unfit) throw new HostError("usage", `OpenCode would misread "${unfit}" in ${basename(file)}.`, { hint });
  if (!isOwnFile(file) && hasDeferred(stableJson(fields)))
    throw new HostError("usage", `{cmd:…} and {keychain:…} would be plain text in ${basename(file)}.`, { hint });
}

/** So that `mcp update` asks the registry about this entry, and about no later one of its name. */
function recordOrigin({ name, listed }: NewServer, file: string, places: Places): Promise<void> {
  const origin =
    listed && listed.way.type !== "remote"
      ? { listing: listed.listing.name, version: listed.listing.version, package: listed.way.name }
      : undefined;
  return new ListingOrigins(places).set(file, name, origin);
}

/** Approves the new entries that stand as the user gave them, and gives those that are in effect. */
async function approve(context: Context, servers: NewServer[], file: string): Promise<ServerEntry[]> {
  const { places } = context;
  const config = await loadConfig(places, context.configOptions);
  const inEffect: ServerEntry[] = [];
  const own: ServerEntry[] = [];
  for (const { name, fields } of servers) {
    const entry = config.servers.find((server) => server.name === name);
    if (entry?.origin.file !== file) {
      const reason = entry ? `${describePlace(entry.origin, places)} overrides it` : "it is not loaded here";
      context.warn(`"${name}" has no effect, because ${reason}.`);
      continue;
    }
    inEffect.push(entry);
    for (const [key, value] of Object.entries(entry.fields).filter(([key]) => key !== "allowEnv")) {
      const paths = isObject(value) ? Object.keys(value).map((member) => [key, member]) : [[key]];
      for (const path of paths.filter((path) => entry.originOf(path).file !== file))
        context.warn(`"${name}" also gets "${path.join(".")}" from ${describePlace(entry.originOf(path), places)}.`);
    }
    const fromProject = Object.entries(entry.fromProject ?? {});
    if (fromProject.every(([key, value]) => stableJson(value) === stableJson(fields[key]))) own.push(entry);
    for (const problem of config.problems.filter(({ server }) => server === name))
      context.warn(describeProblem(problem, places));
  }
  if (context.flags.config === undefined && own.length > 0)
    await new Approvals(places).approve(own.map((entry) => serverItem(entry, places)));
  return inEffect;
}

/** The entries stay whatever happens here, so no failure is the command's own. */
async function connect(context: Context, entries: ServerEntry[]): Promise<object[]> {
  try {
    const host = await openHost(context, { pool: undefined, approve: undefined });
    context.status.show(`Connecting to ${entries.map(({ name }) => name).join(", ")}`);
    const states = await Promise.all(entries.map(({ name }) => host.servers.state(name)));
    context.status.stop();
    if (!context.flags.json) for (const state of states) printState(context.out, state, host);
    return states.map((state) => stateReport(state, host));
  } catch (error) {
    for (const line of `Not tried yet. ${asHostError(error).message}`.split("\n")) context.warn(line);
    return [];
  }
}
