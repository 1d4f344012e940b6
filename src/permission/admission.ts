import { HostError } from "../base/errors.js";
import { isAdministrators, type Layer, type Origin, type ServerList, type ServerMatch } from "../config/model.js";
import { mayMatch, type ServerIdentity, surelyMatches } from "./server-match.js";

export const ASK_ADMINISTRATOR = "Only your administrator can allow it.";

/** What the managed files say about servers. It is plain data, so that it can be part of a launch. */
export interface ServerLists {
  /** Each must admit a server. */
  allow: ServerList[];
  deny: ServerMatch[];
  /** A managed file that is not understood admits nothing. */
  broken: Pick<Origin, "file" | "line"> | undefined;
}

export function serverListsOf(layers: Layer[]): ServerLists {
  const managed = layers.filter(isAdministrators);
  return {
    allow: managed.flatMap((layer) => layer.allowServers ?? []),
    deny: managed.flatMap((layer) => layer.denyServers?.matches ?? []),
    broken: managed.flatMap((layer) => layer.problems).find(({ severity }) => severity === "fatal"),
  };
}

/** Why the target must not be started or contacted, if so. `subject` begins the message. */
export function blockOf(
  { allow, deny, broken }: ServerLists,
  target: ServerIdentity,
  subject: string,
): HostError | undefined {
  const blocked = (why: string, { file, line }: Pick<Origin, "file" | "line">) =>
    new HostError("blocked", `${subject} is blocked by your administrator: ${why} at ${file}:${line}.`, {
      hint: ASK_ADMINISTRATOR,
    });
  if (broken) return blocked("the managed file has a mistake", broken);
  const denying = deny.find((match) => mayMatch(match, target));
  if (denying) return blocked('it matches "denyServers"', denying.origin);
  const lacking = allow.find(({ matches }) => !matches.some((match) => surelyMatches(match, target)));
  return lacking && blocked('it is not in "allowServers"', lacking.origin);
}

/** Why a local server that has no sandbox must not be started, if so. */
export function blockOfUnconfined(layers: Layer[], name: string): HostError | undefined {
  const origin = layers.find((layer) => isAdministrators(layer) && layer.requireSandbox)?.requireSandbox;
  if (!origin) return undefined;
  const why = `it has no sandbox, and "requireSandbox" is set at ${origin.file}:${origin.line}`;
  return new HostError("blocked", `The server "${name}" is blocked by your administrator: ${why}.`, {
    hint: 'Add "sandbox": true to its entry, and then grant what it needs.',
  });
}

/** The matches whose `permission` holds for the target's tools. */
export function matchesWithRules({ allow }: ServerLists, target: ServerIdentity): ServerMatch[] {
  return allow.flatMap(({ matches }) => matches).filter((match) => match.rules.length > 0 && mayMatch(match, target));
}

/** Calls are judged by the entry's URL, so a redirect must not lead to an address that has rules of its own. */
export function assertMayRedirect(lists: ServerLists, from: string, to: URL): void {
  const subject = `The redirect to ${to.origin}${to.pathname}`;
  const block = blockOf(lists, { url: to.href }, subject);
  if (block) throw block;
  const known = matchesWithRules(lists, { url: from });
  if (matchesWithRules(lists, { url: to.href }).every((match) => known.includes(match))) return;
  throw new HostError(
    "blocked",
    `${subject} is blocked, because your administrator has other rules for that address.`,
    {
      hint: 'Put that address in the entry\'s "url".',
    },
  );
}
