import { asHostError, cancelled, HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { seenFile } from "../catalog/seen.js";
import type { Channel } from "../connect/channel.js";
import type { Connection, ListKind } from "../connect/connection.js";
import type { HttpAccess } from "../connect/http/channel.js";
import type { Launch } from "../connect/launch.js";
import { negotiate } from "../connect/negotiate.js";
import type { StartSlots } from "../connect/start-slots.js";
import { openStdio } from "../connect/stdio/channel.js";
import type { Reaper } from "../connect/stdio/reaper.js";
import type { Redactor } from "../output/redact.js";
import { type ServerTools, ToolCache } from "./tool-cache.js";

export interface LinkServices {
  places: Places;
  redactor: Redactor;
  slots: StartSlots;
  reaper: Reaper;
  /** Whether connections are kept for more than one command, and so must follow changes. */
  isLongLived: boolean;
  onListChanged(server: string, kind: ListKind): void;
  onWire?: (server: string, line: string) => void;
}

/** When the caller's operation began, and whether it would rather fail than hurry a restart. */
export interface Occasion {
  since: number;
  backsOff: boolean;
}

const LONGEST_BACKOFF_MS = 30_000;
/** A server that lasted this long starts with a clean record. */
const STABLE_MS = 10_000;
const FIXED_BY_LOGIN = ["needs_auth", "insufficient_scope", "needs_client_registration"];

/** One server's connection over time: opened on first use, and again after it ends. No request is ever replayed. */
export class ServerLink {
  /** How long the last start took, without any wait for a slot. */
  startMs = 0;
  private readonly toolCache: ToolCache;
  private current: { connection: Connection; identity: string | undefined; openedAt: number } | undefined;
  private opening: Promise<Connection> | undefined;
  private setback: { error: HostError; at: number } | undefined;
  private setbacks = 0;
  private access: Promise<HttpAccess> | undefined;
  private readonly retiring = new Map<Connection, Promise<void>>();
  private readonly closing = new AbortController();

  constructor(
    readonly launch: Launch,
    private readonly services: LinkServices,
  ) {
    for (const secret of [...launch.secrets, ...launch.guessed]) services.redactor.add(secret);
    this.toolCache = new ToolCache(launch, services);
  }

  get isOpen(): boolean {
    return this.current?.connection.isOpen ?? false;
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** `allowExpired` is for routing a call, where a list that no change has been announced for will do. */
  tools(occasion: Occasion, allowExpired = false): Promise<ServerTools> {
    return this.use(occasion, (connection) => this.toolCache.get(connection, occasion.since, allowExpired));
  }

  expireTools(): void {
    this.toolCache.expire();
  }

  /** Runs `work` on an open connection. It runs again only if the server refused it unread, for its session or revision. */
  async use<T>(occasion: Occasion, work: (connection: Connection) => Promise<T>): Promise<T> {
    try {
      const connection = await this.connect(occasion);
      return await work(connection).catch(async (error: unknown) => {
        if (!(error instanceof HostError && (await connection.mustRenegotiate(error)))) throw error;
        this.retire(connection);
        return work(await this.connect(occasion));
      });
    } catch (thrown) {
      const error = asHostError(thrown);
      throw error.with(this.services.redactor.data({ ...error.toJSON(), server: this.launch.name }));
    }
  }

  /** `gently` lets the requests under way finish first. */
  async close({ gently = false } = {}): Promise<void> {
    this.closing.abort();
    this.toolCache.stop();
    await this.opening?.catch(() => {});
    if (this.current) this.retire(this.current.connection);
    await Promise.all(
      gently ? this.retiring.values() : [...this.retiring.keys()].map((connection) => connection.close()),
    );
    const access = await this.access;
    // A refresh that is cut off would lose the rotated token.
    await access?.credentials?.settled();
    await Promise.all([access?.http.close(), this.toolCache.saved]);
  }

  private async connect({ since, backsOff }: Occasion): Promise<Connection> {
    const identity =
      this.launch.type === "remote" ? await (await this.httpAccess()).credentials?.identity() : undefined;
    if (this.isClosed) throw cancelled();
    const { current } = this;
    if (current?.connection.isOpen && current.identity === identity) return current.connection;
    if (current) {
      if (performance.now() - current.openedAt > STABLE_MS || current.connection.isOpen) this.setbacks = 0;
      if (!current.connection.isOpen) this.setbacks++;
      this.retire(current.connection);
    }
    if (this.setback && !this.opening && !FIXED_BY_LOGIN.includes(this.setback.error.code)) {
      const pause = backsOff && this.setbacks > 1 ? Math.min(LONGEST_BACKOFF_MS, 250 * 2 ** (this.setbacks - 1)) : 0;
      if (this.setback.at >= since || performance.now() < this.setback.at + pause) throw this.setback.error;
    }
    this.opening ??= this.open(identity).finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  private async open(identity: string | undefined): Promise<Connection> {
    const { launch, services } = this;
    const start = async () => {
      if (this.isClosed) throw cancelled();
      const began = performance.now();
      const seen = seenFile(launch.name, services.places).recall();
      const connection = await negotiate({
        launch,
        open: (kind) => this.openChannel(kind),
        lastEra: seen?.target === launch.target ? seen.era : undefined,
        events: {
          onListChanged: (kind) =>
            kind === "tools" ? this.toolCache.changed() : services.onListChanged(launch.name, kind),
        },
        signal: this.closing.signal,
      });
      connection.isUntouched = seen?.target === launch.target;
      this.startMs = performance.now() - began;
      return connection;
    };
    try {
      const connection = await (launch.type === "local" ? services.slots.run(start) : start());
      this.current = { connection, identity, openedAt: performance.now() };
      this.setback = undefined;
      if (services.isLongLived) this.toolCache.follow(connection);
      return connection;
    } catch (error) {
      this.setback = { error: asHostError(error), at: performance.now() };
      this.setbacks++;
      throw error;
    }
  }

  private async openChannel(kind: Channel["kind"]): Promise<Channel> {
    const { launch, services } = this;
    if (launch.type === "local") return openStdio(launch, services.reaper, this.wireLog());
    const [{ openHttp }, access] = await Promise.all([import("../connect/http/channel.js"), this.httpAccess()]);
    return openHttp(kind, launch, access, this.wireLog());
  }

  private httpAccess(): Promise<HttpAccess> {
    const { launch, services } = this;
    if (launch.type !== "remote") throw new Error("A local server has no HTTP access.");
    this.access ??= import("../login/credentials.js").then(({ httpAccess }) =>
      httpAccess(launch, { ...services, onWire: this.wireLog() }),
    );
    return this.access;
  }

  private wireLog() {
    const { onWire } = this.services;
    return onWire && ((line: string) => onWire(this.launch.name, line));
  }

  private retire(connection: Connection): void {
    if (this.current?.connection === connection) this.current = undefined;
    if (this.retiring.has(connection)) return;
    this.retiring.set(
      connection,
      connection.retire().finally(() => this.retiring.delete(connection)),
    );
  }
}
