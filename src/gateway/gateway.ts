import { EventEmitter } from "node:events";
import type { Server } from "@modelcontextprotocol/server";
import type { ListKind } from "../connect/connection.js";
import type { Host } from "../host/host.js";
import { LiveCatalog } from "../routing/live-catalog.js";
import { instructionsOf } from "./instructions.js";
import { Rounds } from "./rounds.js";
import { ClientSession, type Peer } from "./session.js";
import { GatewayTools } from "./tools.js";

const FIRST_LIST_WAIT_MS = 10_000;
/** Instructions are sent once, in the handshake, which clients wait less long for than for a list. */
const INSTRUCTIONS_WAIT_MS = 5000;
/** Changes that come together are announced once. */
const ANNOUNCE_MS = 25;

/** One host, shown to any number of clients as one MCP server. */
export class Gateway extends EventEmitter<{ changed: [kind: ListKind] }> {
  readonly live: LiveCatalog;
  readonly tools: GatewayTools;
  readonly rounds = new Rounds();
  isClosed = false;
  private readonly announcing = new Set<ListKind>();
  private readonly isSearch: boolean;

  constructor(
    readonly host: Host,
    { isSearch }: { isSearch: boolean },
  ) {
    super();
    this.setMaxListeners(0);
    this.isSearch = isSearch;
    this.live = new LiveCatalog(host, FIRST_LIST_WAIT_MS);
    this.tools = new GatewayTools(host, this.live, isSearch);
    this.live.on("changed", (kind) => this.announce(kind));
  }

  async createServer(peer: Peer): Promise<Server> {
    if (peer.isGreeting) await this.live.started(INSTRUCTIONS_WAIT_MS);
    const instructions = peer.isGreeting ? instructionsOf(this.host, this.live, this.isSearch) : undefined;
    return new ClientSession(this, peer, instructions).server;
  }

  close(): Promise<void> {
    this.isClosed = true;
    this.rounds.close();
    this.live.close();
    return this.host.close();
  }

  private announce(kind: ListKind): void {
    // While lists are still waiting for the start, none can be out of date.
    if ((kind === "tools" && this.isSearch) || this.live.isStarting || this.announcing.has(kind)) return;
    this.announcing.add(kind);
    setTimeout(() => {
      this.announcing.delete(kind);
      this.emit("changed", kind);
    }, ANNOUNCE_MS).unref();
  }
}
