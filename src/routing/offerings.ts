import { asHostError, HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { within } from "../base/waiting.js";
import { asText } from "../base/words.js";
import type { Connection } from "../connect/connection.js";
import { listAll } from "../connect/pages.js";
import type { Verdict } from "../permission/evaluate.js";
import { isTooDeep } from "../protocol/codec.js";
import { RPC_CODES, SKILLS_EXTENSION } from "../protocol/revisions.js";
import { isVisible } from "./catalog.js";
import type { Servers } from "./servers.js";
import { type Unavailable, unavailable } from "./status.js";
import type { ReloadedParts, Tools } from "./tools.js";

const KINDS = {
  resources: { method: "resources/list", key: "uri", capability: "resources" },
  resourceTemplates: { method: "resources/templates/list", key: "uriTemplate", capability: "resources" },
  prompts: { method: "prompts/list", key: "name", capability: "prompts" },
  skills: { method: "skills/list", key: "uri", capability: SKILLS_EXTENSION },
} as const;

export type OfferingKind = keyof typeof KINDS;

/** A resource, template or prompt. */
export interface Offering {
  server: string;
  /** Its address or name at its server. */
  key: string;
  /** Its address or name among every server's. */
  id: string;
  definition: JsonObject;
}

export interface OfferingList {
  items: Offering[];
  unavailable: Unavailable[];
  /** How many servers were asked. */
  asked: number;
}

interface Cached {
  items: Promise<JsonObject[]>;
  expiresAt: number;
}

function tooSlow(): never {
  throw new HostError("timeout", "Its list did not come in time.");
}

/**
 * The servers' lists other than tools. One is reused only for the `ttlMs` that its server gave, until a change is
 * announced, and on the connection, and so the login, that it came from.
 */
export class Offerings {
  private readonly cache = new WeakMap<Connection, Map<OfferingKind, Cached>>();
  private readonly current = new Map<string, Map<OfferingKind, Cached>>();

  /** Gives the servers to ask when none are named. */
  defaultServers = async () => this.servers.entries().flatMap((entry) => (entry.enabled ? entry.name : []));
  /** A server that takes longer is left out. */
  patienceMs: number | undefined;

  constructor(
    private readonly source: ReloadedParts,
    private readonly servers: Servers,
    private readonly tools: Tools,
  ) {}

  forget(server: string): void {
    this.current.get(server)?.clear();
  }

  readonly gather = async (kind: OfferingKind, servers?: string[]): Promise<OfferingList> => {
    const entries = (servers ?? (await this.defaultServers())).map((name) => this.source.snapshot.entry(name));
    const lists = await Promise.all(
      entries.map(async (entry): Promise<Offering[] | Unavailable> => {
        const { name: server } = entry;
        try {
          const listing = this.assertOpen(server).then(() =>
            this.servers.use(server, (connection, { catalog }) => this.listOf(server, connection, kind, catalog)),
          );
          const definitions = await (this.patienceMs ? within(this.patienceMs, listing, tooSlow) : listing);
          const byKey = new Map(definitions.map((definition) => [asText(definition[KINDS[kind].key]), definition]));
          return [...byKey].map(([key, definition]) => ({ server, key, id: key, definition }));
        } catch (thrown) {
          const error = asHostError(thrown);
          return error.code === "denied" ? [] : unavailable(entry, error);
        }
      }),
    );
    return {
      items: lists.filter((list) => Array.isArray(list)).flat(),
      unavailable: lists.filter((list) => "error" in list),
      asked: entries.length,
    };
  };

  /** The wildcard that denies all of a server's tools, if there is one. Such a server offers nothing else either. */
  async closure(server: string): Promise<Verdict | undefined> {
    if (!this.source.verdicts.deniesServer(server)) return undefined;
    const state = await this.servers.state(server, { allowExpired: true });
    if (state.status !== "connected") throw state.error;
    return this.tools.catalog([state]).tools.some(isVisible) ? undefined : this.source.verdicts.deniesServer(server);
  }

  async assertOpen(server: string): Promise<void> {
    const verdict = await this.closure(server);
    if (verdict) throw this.source.verdicts.refusal(server, verdict);
  }

  private async listOf(
    server: string,
    connection: Connection,
    kind: OfferingKind,
    limitMs: number,
  ): Promise<JsonObject[]> {
    const { method, key, capability } = KINDS[kind];
    const { capabilities } = connection.server;
    if (!capabilities[capability] && !capabilities.extensions?.[capability]) return [];
    const lists = this.cache.get(connection) ?? new Map<OfferingKind, Cached>();
    this.cache.set(connection, lists);
    this.current.set(server, lists);
    const askedAt = performance.now();
    const known = lists.get(kind);
    if (known && askedAt < known.expiresAt) return known.items;
    const fresh: Cached = {
      expiresAt: askedAt,
      items: listAll(connection, method, kind, limitMs).then(
        ({ items, ttlMs = 0 }) => {
          fresh.expiresAt = askedAt + ttlMs;
          return items.filter(isObject).filter((item) => typeof item[key] === "string" && !isTooDeep(item));
        },
        (error: unknown) => {
          // Many servers with resources have no templates, and say so by this error.
          if (error instanceof HostError && error.details.rpcCode === RPC_CODES.methodNotFound) return [];
          throw error;
        },
      ),
    };
    lists.set(kind, fresh);
    return fresh.items;
  }
}
