// A server that is given a client's roots may read a relative path from them, so the rules have to know them too.
import { fileURLToPath } from "node:url";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import type { Launch } from "../connect/launch.js";
import { LIST_ROOTS } from "../connect/questions.js";
import type { Relay } from "../connect/relay.js";
import type { ServerLink } from "../pool/link.js";
import type { Servers } from "../routing/servers.js";

const MOST_ROOTS = 1000;

/** A server may keep the roots of an earlier call. */
const given = new WeakMap<ServerLink, Set<string>>();

/** A gateway's only client is asked for its roots first, since its server may get them at any moment. */
export async function withClientRoots(servers: Servers, server: string): Promise<Launch> {
  const launch = servers.launch(server);
  const link = servers.linkOf(server);
  if (!launch.relaysRoots || !link) return launch;
  const sole = launch.client?.roots ? launch.soleClient : undefined;
  await sole?.roots().catch(() => {});
  const roots = [...(given.get(link) ?? []), ...(sole?.givenRoots() ?? [])];
  return { ...launch, roots: [...(launch.roots ?? []), ...roots] };
}

/** The relay, which notes a client's roots, and lets `check` throw before the server gets them. */
export function notingRoots(relay: Relay, link: ServerLink, check: () => Promise<void>): Relay {
  const ask: Relay["ask"] = async (question, source) => {
    const answer = await relay.ask(question, source);
    if (question.method !== LIST_ROOTS) return answer;
    given.set(link, withRoots(given.get(link), answer));
    await check();
    return answer;
  };
  return { ...relay, ask };
}

/** The folders, and those in a client's answer to `roots/list`. */
export function withRoots(folders: Iterable<string> | undefined, answer: JsonObject): Set<string> {
  const uris = [answer.roots]
    .flat()
    .flatMap((root) => (isObject(root) && typeof root.uri === "string" ? root.uri : []));
  const roots = new Set([...(folders ?? []), ...uris.flatMap(folderOf)]);
  if (roots.size > MOST_ROOTS) throw new HostError("limit", `A server may be given at most ${MOST_ROOTS} roots.`);
  return roots;
}

function folderOf(uri: string): string[] {
  try {
    return [fileURLToPath(uri)];
  } catch {
    return uri.startsWith("/") ? [uri] : [];
  }
}
