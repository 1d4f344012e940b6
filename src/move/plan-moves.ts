// What `install --move` would do with each of a host's servers. It starts and writes nothing.
import { dirname, join } from "node:path";
import { UNREADABLE } from "../base/files.js";
import { type JsonObject, mapStrings, stableJson } from "../base/json.js";
import { isInside, type Places } from "../base/places.js";
import { matchesWildcard } from "../base/wildcard.js";
import { sanitize } from "../catalog/ids.js";
import { folderText } from "../config/dialects/variables.js";
import { CLAUDE_CODE, OPENCODE } from "../config/hosts.js";
import { literalSecrets } from "../config/literal-secrets.js";
import { describePlace } from "../config/load.js";
import { deepMerge, mergeServers, serverOf } from "../config/merge.js";
import {
  type Config,
  definitionOf,
  type EntryLocation,
  entriesOf,
  isDefining,
  type Layer,
  type ServerEntry,
} from "../config/model.js";
import { isOwnLayer, movedFrom, ownLayers, placesOfEntry } from "../config/moved.js";
import { asLiteral } from "../config/placeholders.js";
import type { Readings } from "../config/readings.js";
import type { Definition } from "../config/schema.js";
import { runsServe } from "../config/self-reference.js";
import { portableFields } from "../edit/copies.js";
import type { EditTarget } from "../edit/file.js";
import { type EditScope, SCOPES, targetOfScope } from "../edit/targets.js";
import { connectionOf } from "./formats.js";
import type { HostEntry, HostFiles } from "./host-files.js";
import { withWorkspace } from "./pointer.js";

export interface Move {
  /** The host's name for it. */
  name: string;
  scope: EditScope;
  source: HostEntry;
  /** As the host runs it. */
  server: ServerEntry;
  copy: MovedCopy;
}

export interface MovedCopy {
  target: EditTarget;
  /** Our name for it. */
  name: string;
  fields: JsonObject;
  /** The entry of ours that it updates. */
  replaced: EntryLocation | undefined;
}

export interface Left {
  name: string;
  reason: string;
}

type Filters = Pick<Definition, "includeTools" | "excludeTools">;

/** Hosts in which an entry takes what it lacks from a lower one of its name. */
const MERGING = [OPENCODE, "codex"];
/** Ways to log in or to confine a server that only its host has. */
const HOST_ONLY = ["authProviderType", "targetAudience", "targetServiceAccount", "experimental_environment"];

export async function planMoves(
  host: HostFiles,
  config: Config,
  readings: Readings,
): Promise<{ moves: Move[]; left: Left[] }> {
  const layers = await host.layers(readings);
  const all = host.entriesIn(layers, readings);
  // Of several in one scope, the host runs the last.
  const sources = new Map(
    all
      .filter((source) => host.isInScope(source) && isDefining(source.entry))
      .map((source) => [`${source.layer.scope} ${source.entry.name}`, source]),
  );
  const moves: Move[] = [];
  const left: Left[] = [];
  for (const source of sources.values()) {
    const { name } = source.entry;
    const scope = SCOPES.find((known) => known === source.layer.scope);
    if (!scope || runsServe(source.entry, host.places)) continue;
    const server = serverOf(source);
    const [alone] = mergeServers([await host.alone(source, readings)]).servers;
    if (!server || !alone) continue;
    const draft = { name, scope, source, server };
    const copy =
      obstacleTo(host, draft, all) ?? (await planCopy(host, draft, alone, { layers, config, readings, moves }));
    if (typeof copy === "string") left.push({ name, reason: copy });
    else moves.push({ ...draft, copy });
  }
  return { moves, left };
}

function obstacleTo(host: HostFiles, { name, source, server }: Omit<Move, "copy">, all: HostEntry[]) {
  const { places } = host;
  if ("severity" in server.definition) return server.definition.message;
  if (!server.enabled) return "It is switched off.";
  if (/^-|[{<$]/.test(name)) return "In a command, its name would be read as an option or a variable.";
  if (stableJson(source.written).includes(UNREADABLE))
    return "It has a character that was not read. Save its file as UTF-8.";
  const hostOnly = HOST_ONLY.find((key) => key in source.written);
  if (hostOnly) return `Only ${host.title} can honour "${hostOnly}".`;
  if (host.scope === "project" && !isInside(places.project, host.folderOf(source)))
    return "Its file is outside this project.";
  const namesakes = all.filter(({ entry }) => entry.name === name);
  const partner = namesakes.find((other, at) => {
    if (!MERGING.includes(host.id) || other === source) return false;
    return at < namesakes.indexOf(source) ? inherits(source, other) : inherits(other, source);
  });
  if (!partner) return undefined;
  const place = describePlace({ file: partner.layer.file, line: partner.entry.lineOf([]) }, places);
  return `${host.title} merges it with the entry at ${place}, which a move would change.`;
}

function inherits(upper: HostEntry, lower: HostEntry): boolean {
  const [own, beneath] = [connectionOf(upper.written), connectionOf(lower.written)];
  const isSame = (key: string) => !(key in own) || stableJson(own[key]) === stableJson(beneath[key]);
  if (Object.keys(own).length === 0 || !isSame("command") || !isSame("url")) return false;
  return stableJson(deepMerge(beneath, own)) !== stableJson(own);
}

interface Known {
  /** The host's. */
  layers: Layer[];
  config: Config;
  readings: Readings;
  /** Those planned so far. */
  moves: Move[];
}

/** The copy, or why there can be none. */
async function planCopy(
  host: HostFiles,
  { name, scope, source }: Omit<Move, "copy">,
  alone: ServerEntry,
  { layers, config, readings, moves }: Known,
): Promise<MovedCopy | string> {
  const places = placesOfEntry(source.entry, host.places);
  const own = await ownLayers(scope, places, readings);
  const folder = host.folderOf(source);
  const beside = own.findLast(({ file }) => dirname(file) === folder)?.file ?? join(folder, "mcpmoor.json");
  const target = scope === "project" ? { file: beside } : targetOfScope(scope, places);
  const fields = fieldsOf(host, source, alone, dirname(target.file));
  const [secret] = literalSecrets(name, fields);
  if (secret && scope === "project")
    return `"${secret.field}" holds a secret, and a project's file is shared. Make it a variable.`;
  if (secret) target.privacy = "always";

  const located = (from: Layer[], called: string) => entriesOf(from).filter(({ entry }) => entry.name === called);
  const others = config.layers.filter(
    (layer) => !host.caller.owns(layer) && !own.some(({ file }) => file === layer.file),
  );
  const beneath = others.filter((layer) => SCOPES.slice(SCOPES.indexOf(scope)).some((lower) => lower === layer.scope));
  const partial = located([...own, ...beneath.filter((layer) => layer.scope === scope)], name);
  if (partial.length > 0 && !partial.some(({ entry }) => isDefining(entry))) {
    const place = partial.map(({ layer, entry }) => describePlace({ ...layer, line: entry.lineOf([]) }, places));
    return `The entry at ${place.join(" and ")} adds to it, and a moved entry stands alone. Join the two first.`;
  }

  // Every command reads Claude Code's rules as they are.
  const wanted = { ...fields, ...(host.id !== CLAUDE_CODE && filtersOf(name, definitionOf(alone) ?? {}, layers)) };
  for (let attempt = 0; ; attempt++) {
    const called = attempt === 0 ? name : `${name}-${host.id}${attempt > 1 ? `-${attempt}` : ""}`;
    const isPlanned = moves.some((move) => move.scope === scope && move.copy.name === called);
    const isHosts = attempt > 0 && located(layers, called).length > 0;
    const replaced = located(own, called).at(-1);
    const { [host.id]: nameThere, ...otherHosts } = replaced ? movedFrom(replaced.entry) : {};
    if (isPlanned || isHosts || (nameThere ?? name) !== name) continue;
    const copy = {
      target,
      name: called,
      fields: { ...wanted, movedFrom: { ...otherHosts, [host.id]: name } },
      replaced,
    };
    if (replaced) {
      const isLeftOver = nameThere !== undefined && Object.keys(otherHosts).length === 0;
      const isSame = [wanted, portableFields(alone, places)].some((one) => isSameServer(one, replaced, places));
      if (replaced.layer.file === target.file && (isLeftOver || isSame)) return copy;
    } else if (!wouldHide(called, wanted, located(beneath, called), host, scope)) return copy;
  }
}

/** Whether the copy would hide a different server that is in use now. OpenCode's entries already stand above the rest. */
function wouldHide(
  name: string,
  fields: JsonObject,
  beneath: EntryLocation[],
  host: HostFiles,
  scope: EditScope,
): boolean {
  const isRead = host.id === CLAUDE_CODE || host.id === OPENCODE;
  return beneath.some(({ layer, entry }) => {
    const isHiddenNow = isRead && (layer.scope !== scope || (host.id === OPENCODE && !isOwnLayer(layer)));
    return (
      entry.name === name && isDefining(entry) && !isHiddenNow && !isSameServer(fields, { layer, entry }, host.places)
    );
  });
}

function isSameServer(fields: JsonObject, location: EntryLocation, places: Places): boolean {
  const server = serverOf(location);
  const { movedFrom: _, ...theirs } = server ? portableFields({ ...server, folder: undefined }, places) : {};
  return stableJson(theirs) === stableJson(fields);
}

function fieldsOf(host: HostFiles, source: HostEntry, alone: ServerEntry, targetFolder: string): JsonObject {
  const { places, scope } = host;
  // The host starts the gateway where it started the server, so no folder is spelt out.
  const fields = portableFields({ ...alone, folder: undefined }, places);
  const from = dirname(source.layer.file);
  const anchor = scope === "project" ? folderText(from, places.project) : asLiteral(from);
  const anchored = (text: string) =>
    from === targetFolder ? text : text.replace(/\{file:(?![:~/{]|[A-Za-z]:)/g, () => `{file:${anchor}/`);
  const copy = mapStrings(fields, anchored) as JsonObject;
  return scope === "project" ? copy : withWorkspace(host, copy);
}

/** The host's denies as tool lists. The copy has them too, so that it offers no way round those rules. */
function filtersOf(name: string, { includeTools, excludeTools = [] }: Filters, layers: Layer[]): Filters {
  const inId = sanitize(name);
  const filters = { includeTools, excludeTools };
  for (const { action, argument, pattern, server = inId, except } of layers.flatMap((layer) => layer.restrictions)) {
    if (action !== "deny" || argument !== "*" || !matchesWildcard(server, inId)) continue;
    const toolOf = (id: string) => (id.startsWith(`${server}_`) ? id.slice(server.length + 1) : id);
    if (toolOf(pattern) === pattern && !pattern.startsWith("*")) continue;
    const spared = except?.map(toolOf);
    if (!spared) filters.excludeTools = [...new Set([...filters.excludeTools, toolOf(pattern)])];
    // A list of tools can say "all but these", and not "some but these". That deny is left to the host.
    else if (toolOf(pattern) === "*")
      filters.includeTools =
        filters.includeTools?.filter((tool) => spared.some((one) => matchesWildcard(one, tool))) ?? spared;
  }
  return {
    ...(filters.includeTools && { includeTools: filters.includeTools }),
    ...(filters.excludeTools.length > 0 && { excludeTools: filters.excludeTools }),
  };
}
