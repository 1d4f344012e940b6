// A server that is given a client's roots may read a relative path from them, so the rules have to know them too.
import { fileURLToPath } from "node:url";
import { HostError } from "../base/errors.js";
import { isObject } from "../base/json.js";
import type { Launch } from "../connect/launch.js";
import type { Relay } from "../connect/questions.js";
import type { ServerLink } from "../pool/link.js";

const MOST_ROOTS = 1000;

/** A server may keep the roots of an earlier call. */
const given = new WeakMap<ServerLink, Set<string>>();

export function withClientRoots(launch: Launch, link: ServerLink | undefined): Launch {
  const roots = link && given.get(link);
  return roots ? { ...launch, roots: [...(launch.roots ?? []), ...roots] } : launch;
}

/** The relay, which notes a client's roots, and lets `check` throw before the server gets them. */
export function notingRoots(relay: Relay, link: ServerLink, check: () => Promise<void>): Relay {
  const ask: Relay["ask"] = async (question, key) => {
    const answer = await relay.ask(question, key);
    if (question.method !== "roots/list") return answer;
    const uris = [answer.roots]
      .flat()
      .flatMap((root) => (isObject(root) && typeof root.uri === "string" ? root.uri : []));
    const roots = new Set([...(given.get(link) ?? []), ...uris.flatMap(folderOf)]);
    if (roots.size > MOST_ROOTS) throw new HostError("limit", `A server may be given at most ${MOST_ROOTS} roots.`);
    given.set(link, roots);
    await check();
    return answer;
  };
  return { ...relay, ask };
}

function folderOf(uri: string): string[] {
  try {
    return [fileURLToPath(uri)];
  } catch {
    return uri.startsWith("/") ? [uri] : [];
  }
}
