import { setTimeout as sleep } from "node:timers/promises";
import type { Tool } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { stringifyExact } from "../base/exact-json.js";
import type { Places } from "../base/places.js";
import { count } from "../base/words.js";
import { namesIn } from "../catalog/definitions.js";
import { seenFile, seenTool } from "../catalog/seen.js";
import type { Connection, ListKind } from "../connect/connection.js";
import type { ServerDescription } from "../connect/handshake.js";
import type { Launch } from "../connect/launch.js";
import type { Redactor } from "../output/redact.js";
import { listTools } from "./list-tools.js";

export interface ServerTools {
  /** The same array for as long as the tools are the same. */
  tools: Tool[];
  warnings: string[];
  instructions: string | undefined;
  protocol: string;
  info: ServerDescription["info"];
  capabilities: ServerDescription["capabilities"];
  listMs: number;
  isPrivate: boolean;
  /** Whether it is still the list of the server's open connection, with no change announced. */
  isCurrent(allowExpired: boolean): boolean;
}

export interface CacheServices {
  places: Places;
  redactor: Redactor;
  /** Whether connections are kept for more than one command, and so must follow changes. */
  isLongLived: boolean;
  onListChanged(server: string, kind: ListKind): void;
}

interface ListOptions {
  /** A list from after this time is current for the caller. */
  startedAt: number;
  allowExpired: boolean;
  timeouts: Launch["timeouts"];
}

interface Cached {
  connection: Connection;
  value: ServerTools;
  text: string;
  askedAt: number;
  expiresAt: number;
}

const DEBOUNCE_MS = 100;

/**
 * One server's tool list, reused no longer than the server allows. It belongs to one connection, and so to one
 * login, which is what `cacheScope: "private"` asks.
 */
export class ToolCache {
  saved: Promise<void> | undefined;
  private cached: Cached | undefined;
  private fetching:
    | { connection: Connection; askedAt: number; limitMs: number; result: Promise<ServerTools> }
    | undefined;
  private followed: Connection | undefined;
  private changedAt = 0;
  private debounce: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly launch: Launch,
    private readonly services: CacheServices,
  ) {}

  async get(connection: Connection, { startedAt: since, allowExpired, timeouts }: ListOptions): Promise<ServerTools> {
    const { cached, fetching, changedAt } = this;
    if (cached?.connection === connection) {
      if (this.isFresh(cached, allowExpired) || cached.askedAt >= since) return cached.value;
    }
    const canJoin =
      fetching?.connection === connection &&
      fetching.limitMs === timeouts.catalog &&
      (fetching.askedAt > changedAt || fetching.askedAt >= since);
    return (canJoin ? fetching.result : this.refetch(connection, timeouts.catalog)).catch(async (error: unknown) => {
      // A server that stumbles over a new list still has its old tools, unless it put a time limit on them.
      const isUsable =
        cached?.connection === connection &&
        connection.isOpen &&
        (allowExpired || performance.now() < cached.expiresAt);
      if (isUsable && error instanceof HostError && !(await connection.mustRenegotiate(error))) return cached.value;
      throw error;
    });
  }

  /** The server has shown that its list is out of date, so not even the command that fetched it may reuse it. */
  expire(): void {
    if (this.cached) this.cached = { ...this.cached, askedAt: -1, expiresAt: 0 };
  }

  changed(): void {
    this.changedAt = performance.now();
    if (this.isStopped || !this.services.isLongLived) return;
    this.debounce ??= setTimeout(async () => {
      await this.fetching?.result.catch(() => {});
      this.debounce = undefined;
      const connection = this.cached?.connection;
      if (connection?.isOpen && !this.isStopped)
        await this.get(connection, {
          startedAt: performance.now(),
          allowExpired: false,
          timeouts: this.launch.timeouts,
        }).catch(() => {});
    }, DEBOUNCE_MS).unref();
  }

  /** Keeps a subscription to the server's changes for as long as the connection lasts. */
  async follow(connection: Connection): Promise<void> {
    this.followed = connection;
    for (let pause = 1000; connection.isOpen && !this.isStopped; pause = Math.min(pause * 2, 60_000)) {
      await connection.followChanges().catch(() => {});
      await sleep(pause, undefined, { ref: false });
      if (connection.isOpen) this.changed();
    }
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.debounce);
  }

  private isFresh({ askedAt, expiresAt }: Cached, allowExpired: boolean): boolean {
    return askedAt > this.changedAt && (allowExpired || performance.now() < expiresAt);
  }

  private isCurrent(list: ServerTools, allowExpired: boolean): boolean {
    const { cached, followed } = this;
    if (cached?.value !== list || cached.connection !== followed || !followed.isOpen || this.isStopped) return false;
    return this.isFresh(cached, allowExpired);
  }

  private refetch(connection: Connection, limitMs: number): Promise<ServerTools> {
    const askedAt = performance.now();
    const result = this.fetch(connection, askedAt, limitMs).finally(() => {
      if (this.fetching?.result === result) this.fetching = undefined;
    });
    this.fetching = { connection, askedAt, limitMs, result };
    return result;
  }

  private async fetch(connection: Connection, askedAt: number, limitMs: number): Promise<ServerTools> {
    const { server, channel, isModern } = connection;
    const declared = server.capabilities.tools;
    const listing = await listTools(connection, limitMs);
    const { noiseLines } = channel.diagnostics();
    const noise =
      noiseLines > 0
        ? [`It wrote ${count(noiseLines, "line")} to stdout that MCP does not allow there. Logs belong on stderr.`]
        : [];
    const previous = this.cached;
    const text = stringifyExact(listing.tools);
    const tools = previous?.text === text ? previous.value.tools : listing.tools;
    const warnings = [...listing.warnings, ...noise];
    const value: ServerTools = {
      tools,
      warnings,
      instructions: server.instructions,
      protocol: server.protocol,
      info: server.info,
      capabilities: server.capabilities,
      listMs: performance.now() - askedAt,
      isPrivate: listing.isPrivate === true,
      isCurrent: (allowExpired) => this.isCurrent(value, allowExpired),
    };
    if (previous && previous.askedAt > askedAt) return value;

    const announces = !isModern && declared?.listChanged && channel.kind !== "http";
    this.cached = {
      connection,
      value,
      text,
      askedAt,
      expiresAt: askedAt + (listing.ttlMs ?? (announces ? Number.POSITIVE_INFINITY : 0)),
    };
    if (tools !== previous?.value.tools) {
      this.services.redactor.spare(namesIn(tools));
      const seen = this.services.redactor.data({
        target: this.launch.target,
        era: this.launch.protocol === "auto" ? connection.era : undefined,
        tools: tools.map(seenTool),
      });
      this.saved = seenFile(this.launch.name, this.services.places).remember(seen);
      if (previous) this.services.onListChanged(this.launch.name, "tools");
    }
    return value;
  }
}
