// What the gateway says of itself, in answer to `initialize` and `server/discover`.
import { isObject, type JsonObject } from "../base/json.js";
import {
  APPS_EXTENSION,
  LEGACY_PROTOCOLS,
  NEWEST_LEGACY_PROTOCOL,
  SKILLS_EXTENSION,
  TASKS_EXTENSION,
} from "../protocol/revisions.js";
import type { ServerState } from "../routing/status.js";
import { methodNotFound } from "./envelope.js";
import type { Gateway } from "./gateway.js";
import { instructionsOf, serverInstructions } from "./instructions.js";
import { SERVER_INFO, validPart } from "./shapes.js";

/** Instructions are sent once, in the handshake, which clients wait less long for than for a list. */
const INSTRUCTIONS_WAIT_MS = 5000;
/** The user can mend these while the agent stays connected. */
const WORTH_WAITING_FOR = ["needs_auth", "pending_approval"];
const CHANGING = { listChanged: true };

type Capabilities = Record<string, JsonObject | undefined>;

export interface Greeting {
  capabilities: JsonObject;
  instructions: string | undefined;
}

export function agreedRevision(requested: unknown): string {
  return LEGACY_PROTOCOLS.find((known) => known === requested) ?? NEWEST_LEGACY_PROTOCOL;
}

export async function greet(gateway: Gateway, isModern: boolean): Promise<Greeting> {
  const { capabilities, instructions } = await (gateway.only === undefined ? ofAll(gateway) : ofOne(gateway));
  // Each era has its own form of tasks.
  const { tasks, extensions: named = {}, ...common } = capabilities;
  const { [TASKS_EXTENSION]: _tasks, ...older } = named;
  const extensions = isModern ? named : older;
  return {
    capabilities: { ...common, ...(Object.keys(extensions).length > 0 && { extensions }), ...(!isModern && { tasks }) },
    instructions,
  };
}

/** The one server's state, however long it takes to start: its client would have waited as long. */
export async function stateOfOne({ live, host, only = "" }: Gateway): Promise<ServerState> {
  await live.started();
  return live.states[0] ?? host.servers.state(only);
}

/** A gateway that stands for one server has no method that the server lacks. */
export async function assertOffered(gateway: Gateway, isOffered: (has: Capabilities) => unknown): Promise<void> {
  const state = gateway.only === undefined ? undefined : await stateOfOne(gateway);
  if (state?.status === "connected" && !isOffered(state.list.capabilities)) throw methodNotFound();
}

async function ofOne(gateway: Gateway): Promise<Greeting & { capabilities: Capabilities }> {
  const { host } = gateway;
  const state = await stateOfOne(gateway);
  if (state.status !== "connected") {
    if (!WORTH_WAITING_FOR.includes(state.status)) throw state.error;
    const instructions = host.pool.redactor.text(
      `This server is not available yet. ${state.error.message} ${state.error.hint ?? ""}`,
    );
    return { capabilities: everything([]), instructions: instructions.trim() };
  }
  const { info, capabilities } = state.list;
  gateway.info = (info && validPart({ version: "", ...info }, SERVER_INFO)) ?? {
    ...gateway.info,
    name: state.entry.name,
  };
  // A cut result links to a resource.
  const { tools, prompts, resources = host.snapshot.config.settings.toolOutput && {} } = capabilities;
  // Rules can change a list that its server never would.
  const changing = (list: JsonObject | undefined) => list && { ...list, ...CHANGING };
  const isClosed = host.verdicts.deniesServer(state.entry.name) && gateway.live.tools.length === 0;
  const own = isClosed ? undefined : serverInstructions(state, host);
  const texts = [host.snapshot.policy.prompt, own && host.pool.redactor.knownOnly(own)].filter(Boolean);
  return {
    capabilities: {
      ...capabilities,
      tools: changing(tools),
      prompts: changing(prompts),
      resources: changing(resources),
    },
    instructions: texts.join("\n\n") || undefined,
  };
}

async function ofAll({ host, live, isSearch }: Gateway): Promise<Greeting & { capabilities: Capabilities }> {
  await live.started(INSTRUCTIONS_WAIT_MS);
  // Agents give their model more tools for any server that has resources, which an empty gateway must not cause.
  const unused = live.states.filter(({ status }) => ["disabled", "blocked", "pending_approval"].includes(status));
  const isEmpty = live.tools.length === 0 && unused.length === host.servers.entries().length;
  const instructions = instructionsOf(host, live, isSearch);
  if (isEmpty && host.snapshot.options.forHost !== undefined)
    return { capabilities: { tools: CHANGING }, instructions };
  const named = live.states.flatMap(
    (state) => (state.status === "connected" && state.list.capabilities.extensions) || [],
  );
  return { capabilities: everything(named.filter(isObject)), instructions };
}

/** `named` is each server's extensions. */
function everything(named: JsonObject[]): Capabilities {
  const skills = named.map((extensions) => extensions[SKILLS_EXTENSION]).filter(isObject);
  const directoryRead = skills.every((settings) => settings.directoryRead === true);
  return {
    tools: CHANGING,
    prompts: CHANGING,
    resources: { ...CHANGING, subscribe: true },
    completions: {},
    logging: {},
    tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } },
    extensions: {
      [TASKS_EXTENSION]: {},
      [APPS_EXTENSION]: {},
      ...(skills.length > 0 && { [SKILLS_EXTENSION]: directoryRead ? { directoryRead } : {} }),
    },
  };
}
