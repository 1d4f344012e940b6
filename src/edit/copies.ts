import { basename, dirname, isAbsolute, join } from "node:path";
import { type JsonObject, stableJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { STAYS_TEXT } from "../config/deferred.js";
import { switchedOffAnywhere } from "../config/dialects/claude-settings.js";
import { folderText } from "../config/dialects/variables.js";
import { openDocument } from "../config/document.js";
import { CLAUDE_CODE } from "../config/hosts.js";
import { literalSecrets } from "../config/literal-secrets.js";
import { mergeServers } from "../config/merge.js";
import {
  definitionOf,
  emptyLayer,
  type JsonPath,
  type Layer,
  type ServerEntry,
  serverPrefix,
} from "../config/model.js";
import { servesSameConfig } from "../config/self-reference.js";
import { validateEntry } from "../config/validate.js";
import type { EditTarget } from "./file.js";
import { isOpenCodeFile, unfitForOpenCode } from "./opencode-fit.js";
import { type EditScope, SCOPES, targetOfScope } from "./targets.js";

/** What would become of one of another host's servers in our files. */
export interface Copy {
  entry: ServerEntry;
  /** The host's layers that hold it. */
  sources: Layer[];
  scope: EditScope;
  target: EditTarget;
  fields: JsonObject;
  /** What the target has under this name now. */
  existing: JsonObject | undefined;
  isPresent: boolean;
  /** Why it cannot be copied. */
  obstacle: string | undefined;
  /** What the copy would lose. */
  losses: string[];
}

export interface CopyOptions {
  /** By default, each server keeps its scope. */
  scope?: EditScope;
  /** One file for all of them. */
  target?: EditTarget;
  force?: boolean;
  /** What to write in place of an entry's own fields, where that differs. */
  rewrite?: (entry: ServerEntry, fields: JsonObject) => JsonObject;
}

const PACKAGE_RUNNERS = ["npx", "bunx", "pnpx", "uvx", "pipx", "docker"];

export function planCopies(theirs: Layer[], loaded: Layer[], places: Places, options: CopyOptions): Copy[] {
  const ours = loaded.filter((layer) => !layer.host);
  // With one destination a name can be there only once, so the host's own order decides.
  const groups = options.scope || options.target ? [SCOPES] : SCOPES.map((scope) => [scope]);
  return groups.flatMap((scopes: readonly string[]) => {
    const layers = theirs.filter((layer) => scopes.includes(layer.scope));
    const { servers, problems } = mergeServers(layers);
    const wanted = servers.filter((entry) => !servesSameConfig(entry, [], places));
    const fieldsOf = (entry: ServerEntry) => {
      const fields = portableFields(entry, places);
      return options.rewrite?.(entry, fields) ?? fields;
    };
    const ownOnly = wanted.some((entry) => unfitForOpenCode(fieldsOf(entry)));
    const offElsewhere = layers.flatMap(({ file, host, scope }) => {
      const document = host === CLAUDE_CODE && scope === "user" ? openDocument(file) : undefined;
      return document && "value" in document ? switchedOffAnywhere(document.value) : [];
    });
    const hasSecret = wanted.some((entry) => literalSecrets(entry.name, fieldsOf(entry)).length > 0);
    return wanted.map((entry): Copy => {
      const { name, definition } = entry;
      const scope = options.scope ?? SCOPES.find((known) => known === entry.origin.scope) ?? "user";
      const usual = options.target ?? targetOfScope(scope, places, { ownOnly });
      // The file that a secret comes from may be a private one.
      const target: EditTarget = hasSecret && usual.privacy ? { ...usual, privacy: "always" } : usual;
      const fields = fieldsOf(entry);
      const unfit = isOpenCodeFile(target.file) ? unfitForOpenCode(fields) : undefined;
      const rivals = ours.filter((layer) => layer.scope === scope || layer.file === target.file);
      const rival = mergeServers(rivals).servers.find((server) => server.name === name);
      const isPresent =
        rival !== undefined && stableJson(definitionOf(rival)) === stableJson(asDefinition(entry, fields));
      const secret = scope === "project" && !options.target ? literalSecrets(name, fields)[0] : undefined;
      const obstacle = [
        "severity" in definition && definition.message,
        rival && !isPresent && !options.force && "A different server has that name. To replace it, add --force.",
        secret &&
          `"${secret.field}" holds a secret, and a project's file is shared. Add --scope local, or make it a variable.`,
        unfit && `OpenCode would misread "${unfit}" in ${basename(target.file)}. Name an mcpmoor.json instead.`,
        /\{file:(?![~/{]|[A-Za-z]:)/.test(stableJson(fields)) && "It reads a file by a path relative to its config.",
      ].find((reason) => typeof reason === "string");
      const sources = layers.filter((layer) => layer.entries.some((other) => other.name === name));
      const losses = problems
        .filter(({ severity, server }) => severity === "note" && server === name)
        .filter(({ message }) => !message.endsWith(STAYS_TEXT))
        .map(({ message }) => message.slice(serverPrefix(name).length));
      const { restrictions = [] } = sources.at(-1) ?? {};
      if (restrictions.some(({ server }) => server === name.replace(/[^\w-]/g, "_")))
        losses.push('Its approval modes are not copied. Add "ask" rules under "permission".');
      const isSwitched = sources.some((layer) =>
        layer.entries.some((other) => other.name === name && other.hasOutsideSwitch),
      );
      if (isSwitched || offElsewhere.includes(name))
        losses.push("It is switched off in some projects or settings, which a copy does not follow.");
      const isReplaced = (layer: Layer) =>
        [...sources, ...rivals].some((other) => other.file === layer.file && other.scope === layer.scope);
      const beneath = [...(options.scope ? [] : theirs), ...loaded].filter(
        (layer) => isBeneath(layer, scope) && !isReplaced(layer),
      );
      const inherited = options.target ? [] : inheritedBy(name, fields, beneath);
      if (inherited.length > 0)
        losses.push(`A copy would take "${inherited.join('", "')}" from another server of that name. Rename one.`);
      return { entry, sources, scope, target, fields, existing: rival?.fields, isPresent, obstacle, losses };
    });
  });
}

/** The entry's usable fields, with the folder that its host starts it in spelt out where that could matter. */
export function portableFields(entry: ServerEntry, { project }: Places): JsonObject {
  const definition = definitionOf(entry);
  if (!definition) return entry.fields;
  const { enabled, ...rest } = definition;
  const fields: JsonObject = enabled === false ? { ...rest, enabled } : rest;
  if (definition.type === "remote" || entry.folder === undefined) return fields;
  const folder = folderText(entry.folder, project);
  const anchored = (path: string) => (isAbsolute(path) || /^[~{]/.test(path) ? path : `${folder}/${path}`);
  const { command, cwd, envFile } = definition;
  const runsAnywhere = PACKAGE_RUNNERS.includes(command[0] ?? "") && !command.some((word) => /(^|=)\./.test(word));
  if (envFile !== undefined) fields.envFile = anchored(envFile);
  if (cwd !== undefined) fields.cwd = anchored(cwd);
  else if (!runsAnywhere) fields.cwd = folder;
  return fields;
}

function isBeneath(layer: Layer, scope: EditScope): boolean {
  return SCOPES.slice(SCOPES.indexOf(scope)).some((lower) => lower === layer.scope);
}

/** The fields that would change in a copy: an entry of ours merges with lower ones, where another host's replaces them. */
function inheritedBy(name: string, fields: JsonObject, beneath: Layer[]): string[] {
  const copy = { ...emptyLayer("", "local"), entries: [{ name, fields, lineOf: () => 1 }] };
  const usable = (layers: Layer[]): JsonObject => {
    const merged = mergeServers(layers).servers.find((server) => server.name === name);
    const definition = merged && definitionOf(merged);
    return { ...definition, enabled: merged?.enabled, description: undefined };
  };
  const named = beneath.map((layer) => ({ ...layer, entries: layer.entries.filter((entry) => entry.name === name) }));
  const [alone, merged] = [usable([copy]), usable([...named, copy])];
  return Object.keys(merged).filter((key) => stableJson(merged[key]) !== stableJson(alone[key]));
}

function asDefinition({ name, originOf }: ServerEntry, fields: JsonObject): unknown {
  const inOwnFile = (path: JsonPath) => ({
    ...originOf(path),
    file: join(dirname(originOf(path).file), "mcpmoor.json"),
  });
  return validateEntry(name, fields, inOwnFile, undefined).definition;
}
