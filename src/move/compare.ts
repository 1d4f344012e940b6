// Lists a server's tools as its host would, and then through the gateway that would stand in for it.
import type { Tool } from "@modelcontextprotocol/client";
import { asHostError, HostError } from "../base/errors.js";
import { stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject, stableJson } from "../base/json.js";
import { matchesWildcard } from "../base/wildcard.js";
import { shellWord } from "../base/words.js";
import { assertUsable, loadConfig } from "../config/load.js";
import { type Config, definitionOf, type ServerEntry } from "../config/model.js";
import { PASS_EVERY_VARIABLE } from "../config/moved.js";
import { asStartedByHost } from "../config/moved-servers.js";
import { Readings } from "../config/readings.js";
import { Audience, Gateway } from "../gateway/gateway.js";
import { stateOfOne } from "../gateway/greeting.js";
import type { Host, HostSettings } from "../host/host.js";
import { Snapshot, type SnapshotOptions } from "../host/snapshot.js";
import { APPS_EXTENSION } from "../protocol/revisions.js";
import type { HostTool } from "../routing/catalog.js";
import type { HostFiles } from "./host-files.js";
import type { Move } from "./plan-moves.js";

export interface Comparison {
  /** Absent when the host would be offered the same tools. */
  difference?: string;
  needsLogin?: boolean;
  couldNotStart?: boolean;
  /** A question that the gateway would ask, where the host does not. */
  question?: string;
}

export interface Comparing {
  host: HostFiles;
  /** The files as they would be after the move. */
  staged: Readings;
  options: SnapshotOptions;
  open(settings: Partial<HostSettings>): Promise<Host>;
}

/** The two starts take turns, since one may hold a lock. */
export async function compare(move: Move, comparing: Comparing): Promise<Comparison> {
  const { name } = move.copy;
  try {
    return await compareWithGateway(move, await listDirectly(move, comparing), comparing);
  } catch (thrown) {
    const error = asHostError(thrown);
    if (error.code === "cancelled") throw error;
    if (error.code === "needs_auth")
      return { difference: `It needs a login of its own. Run: mcp auth ${shellWord(name)}`, needsLogin: true };
    return { difference: `Its tools cannot be compared. ${error.message}`, couldNotStart: true };
  }
}

async function listDirectly(move: Move, comparing: Comparing): Promise<Tool[]> {
  const { name } = move.copy;
  const server = { ...asStartedByHost(move.server, true), name, isStartedHere: true };
  const host = await openWith(move, comparing, new Audience(), () => server);
  try {
    const state = await host.servers.state(name);
    if (state.status !== "connected") throw state.error;
    return state.list.tools;
  } finally {
    await host.close();
  }
}

async function compareWithGateway(move: Move, direct: Tool[], comparing: Comparing): Promise<Comparison> {
  const { name } = move.copy;
  const audience = new Audience();
  const host = await openWith(move, comparing, audience, ({ servers }) => servers.find((one) => one.name === name));
  const gateway = new Gateway(host, { isSearch: false, only: name, audience });
  try {
    gateway.begin({});
    const state = await stateOfOne(gateway);
    if (state.status !== "connected") throw state.error;
    const listed = await gateway.tools.list({
      isModern: false,
      capabilities: { extensions: { [APPS_EXTENSION]: {} } },
    });
    const offered = new Map(listed.filter(isObject).map((tool) => [tool.name, tool]));
    const extra = [...offered.keys()].find((tool) => !direct.some(({ name }) => name === tool));
    if (extra !== undefined)
      return { difference: `Through the gateway it has a tool "${extra}" that it lacks directly.` };
    for (const definition of direct) {
      const shown = offered.get(definition.name);
      const tool = gateway.live.everyTool.find(({ name }) => name === definition.name);
      if (shown && essenceOf(shown) !== essenceOf(definition))
        return { difference: `Through the gateway its tool "${definition.name}" is described differently.` };
      if (shown || (tool && isHiddenByHost(tool, move, comparing.host))) continue;
      const why = tool?.verdict.action === "deny" ? `: ${host.verdicts.explain(tool.verdict)}` : "";
      return { difference: `The gateway would not offer its tool "${definition.name}"${why}.` };
    }
    const asked = gateway.live.tools.find(({ verdict }) => verdict.action === "ask");
    return {
      question: asked && `The gateway will ask before "${asked.name}": ${host.verdicts.explain(asked.verdict)}.`,
    };
  } finally {
    await gateway.close();
  }
}

/** The copy's filters are the host's own. */
function isHiddenByHost({ name, verdict: { action, rule } }: HostTool, { copy }: Move, { caller }: HostFiles): boolean {
  const lists = (patterns: unknown) =>
    Array.isArray(patterns) ? patterns.some((pattern) => matchesWildcard(pattern, name)) : undefined;
  if (lists(copy.fields.excludeTools) === true || lists(copy.fields.includeTools) === false) return true;
  return action === "deny" && rule !== undefined && caller.reads(rule.origin.file);
}

/** What a model is told of a tool. */
function essenceOf({ description, inputSchema }: JsonObject): string {
  return stableJson(JSON.parse(stringifyExact({ description, inputSchema })));
}

/** A host with one server, which is started now and not taken from a stored list. */
async function openWith(
  { copy, scope, server: { variables } }: Move,
  { host, staged, options: given, open }: Comparing,
  audience: Audience,
  pick: (config: Config) => ServerEntry | undefined,
): Promise<Host> {
  const options: SnapshotOptions = {
    ...given,
    only: copy.name,
    forHost: host.id,
    movedScope: scope,
    // The caller has seen to the approval of a project's entry.
    trust: scope === "project",
    adjustLaunch: (launch, entry) => ({ ...audience.adjustLaunch(launch, entry), client: {} }),
  };
  const readings = new Readings(staged.byPath);
  const config = await loadConfig(host.places, options, readings);
  assertUsable(config, host.places);
  const server = pick(config);
  const written = server && definitionOf(server);
  if (!server) throw new HostError("config", "Its copy would not be read here.");
  const { timeout, inheritEnv } = copy.fields;
  // No host is here to time it, nor to add to and withhold from this terminal's variables.
  const passed = PASS_EVERY_VARIABLE.includes(host.id) || written?.type !== "local" ? {} : { inheritEnv };
  const definition = written && ({ ...written, ...passed, timeout, start: "eager" } as typeof written);
  const servers = [{ ...server, variables, definition: definition ?? server.definition }];
  const snapshot = new Snapshot(host.places, { ...config, servers }, options, readings);
  return open({ pool: undefined, approve: undefined, retake: async () => snapshot });
}
