// Claude Code's `allowedMcpServers` and `deniedMcpServers`.
import { isObject, stableJson } from "../../base/json.js";
import type { Env } from "../../base/places.js";
import { matchesWildcard } from "../../base/wildcard.js";
import { asText } from "../../base/words.js";
import { splitCommand } from "../spelling.js";
import type { ReadSection } from "./dialect.js";
import { listAt } from "./lists.js";

/** A server as the lists see it, with its variables filled in. */
export interface Listed {
  name: string;
  command?: string[];
  url?: string;
}

export function asListed(name: string, written: unknown, env: Env): Listed {
  const { command, args, url } = isObject(written) ? written : { command: undefined, args: undefined, url: undefined };
  if (command == null) return { name, url: typeof url === "string" ? expanded(url, env).trim() : undefined };
  const rest = [args ?? []].flat();
  const words = typeof command === "string" && rest.length === 0 ? (splitCommand(command) ?? command) : command;
  return { name, command: [words, rest].flat().map((word) => expanded(asText(word), env)) };
}

export class ClaudeServerLists {
  private readonly denying: [ReadSection, unknown[]][];
  private readonly allowing: [ReadSection, unknown[]][];

  /** `env` must hold nothing of the project's, which could otherwise change what an item means. */
  constructor(
    settings: ReadSection[],
    private readonly env: Env,
  ) {
    const listsAt = (key: string) =>
      settings
        .filter(({ document }) => document.value[key] != null)
        .map((section): [ReadSection, unknown[]] => [section, listAt(section, [key])]);
    const isManagedOnly = settings.some(
      ({ scope, document }) => scope === "managed" && document.value.allowManagedMcpServersOnly === true,
    );
    this.denying = listsAt("deniedMcpServers");
    this.allowing = listsAt("allowedMcpServers").filter(([{ scope }]) => !isManagedOnly || scope === "managed");
  }

  /** The files that keep the server from starting, or else the project's file that alone admits it. */
  judge(server: Listed): { forbidding: ReadSection[]; admittedBy?: ReadSection } {
    const forbidding = this.denying.flatMap(([section, list]) =>
      list.some((item) => this.describes(item, server)) ? section : [],
    );
    const own = this.allowing.filter(([{ scope }]) => scope !== "project");
    const ofProject = this.allowing.filter((list) => !own.includes(list)).map(([section]) => section);
    const isOwnChoice = this.admits(own, server);
    if (this.admits(this.allowing, server)) return { forbidding, admittedBy: isOwnChoice ? undefined : ofProject[0] };
    return { forbidding: [...forbidding, ...ofProject, ...(isOwnChoice ? [] : own.map(([section]) => section))] };
  }

  /** The lists are joined. Once they hold a command, a name admits no local server, and likewise for a URL. */
  private admits(lists: [ReadSection, unknown[]][], server: Listed): boolean {
    const items = lists.flatMap(([, list]) => list);
    const key = server.command ? "serverCommand" : "serverUrl";
    const exact = items.flatMap((item) => (isObject(item) && key in item ? { [key]: item[key] } : []));
    return lists.length === 0 || (exact.length > 0 ? exact : items).some((item) => this.describes(item, server));
  }

  private describes(item: unknown, { name, command, url }: Listed): boolean {
    if (!isObject(item)) return item === name;
    const { serverName, serverCommand, serverUrl } = item;
    const words = Array.isArray(serverCommand) && serverCommand.map((word) => expanded(asText(word), this.env));
    return (
      serverName === name ||
      (words !== false && stableJson(words) === stableJson(command)) ||
      (typeof serverUrl === "string" && url !== undefined && matchesWildcard(expanded(serverUrl, this.env), url))
    );
  }
}

function expanded(text: string, env: Env): string {
  return text.replace(/\$\{(\w+)(?::-([^{}]*))?\}/g, (whole, name: string, fallback?: string) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    return (fallback === undefined ? value : value || fallback) ?? whole;
  });
}
