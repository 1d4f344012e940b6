import { EventEmitter } from "node:events";
import { asHostError, cancelled, HostError } from "../base/errors.js";
import type { Places } from "../base/places.js";
import { nearest } from "../base/suggest.js";
import { couldBegin, sanitize } from "../catalog/ids.js";
import type { ServerEntry } from "../config/model.js";
import type { Connection, ListKind } from "../connect/connection.js";
import { type Launch, launchKey } from "../connect/launch.js";
import type { CustomTool } from "../custom/definition.js";
import type { LogInOptions } from "../login/log-in.js";
import type { LoginReport } from "../login/report.js";
import type { Occasion, ServerLink } from "../pool/link.js";
import { Pool, type PoolOptions } from "../pool/pool.js";
import { Verdicts } from "../routing/verdicts.js";
import type { Approvable } from "../trust/approvals.js";
import { Catalog, type HostTool, isVisible } from "./catalog.js";
import { CustomFiles, type CustomTools } from "./custom-files.js";
import { Snapshot, type SnapshotOptions } from "./snapshot.js";
import { type ServerState, type Unavailable, unavailable } from "./status.js";

export interface HostOptions extends SnapshotOptions, PoolOptions {
  /** Connections that outlive this host. Without it, the host has its own. */
  pool?: Pool;
  /** Asked once, at the first use of something unapproved. Resolving true stores the approval. */
  approve?: (items: Approvable[], snapshot: Snapshot) => Promise<boolean>;
  /** Asked once for each server that needs a login. Resolving true means that the user has now logged in. */
  login?: (server: string) => Promise<boolean>;
}

/** What is derived from one snapshot, and is dropped with it. */
class View {
  readonly verdicts: Verdicts;
  readonly customFiles: CustomFiles;
  readonly links = new Map<string, { link: ServerLink; timeouts: Launch["timeouts"] }>();
  readonly catalogs = new Map<string, Catalog>();

  constructor(readonly snapshot: Snapshot) {
    this.verdicts = new Verdicts(snapshot);
    this.customFiles = new CustomFiles(snapshot);
  }
}

/** Joins config, approval, connections and policy. Servers start when they are first needed. */
export class Host extends EventEmitter<{ listChanged: [server: string, kind: ListKind] }> {
  readonly pool: Pool;
  /** Tools that a program has added through the library, by name. */
  readonly registered = new Map<string, CustomTool>();
  private view: View;
  private readonly openedAt = performance.now();
  private approving: Promise<void> | undefined;
  private readonly logins = new Map<string, Promise<boolean>>();
  private isClosed = false;
  private readonly relay = (server: string, kind: ListKind) => void this.emit("listChanged", server, kind);

  private constructor(
    snapshot: Snapshot,
    private readonly options: HostOptions,
  ) {
    super();
    this.pool = options.pool ?? new Pool(options);
    this.view = this.viewOf(snapshot);
    this.pool.on("listChanged", this.relay);
  }

  static async open(places: Places, options: HostOptions): Promise<Host> {
    return new Host(await Snapshot.take(places, options), options);
  }

  get snapshot(): Snapshot {
    return this.view.snapshot;
  }

  get verdicts(): Verdicts {
    return this.view.verdicts;
  }

  /** The named servers, or all of them. */
  entries(names: string[] = []): ServerEntry[] {
    return names.length > 0
      ? [...new Set(names)].map((name) => this.snapshot.entry(name))
      : this.snapshot.config.servers;
  }

  /** Reads everything again, and ends the connections that it no longer describes. If it throws, nothing has changed. */
  async reload(isWanted?: (next: Snapshot) => boolean): Promise<void> {
    const snapshot = await Snapshot.take(this.snapshot.places, this.options);
    if (isWanted?.(snapshot) === false) return;
    this.view = this.viewOf(snapshot);
    // What was declined may have changed since.
    this.approving = undefined;
    this.pool.drop(({ launch }) => {
      try {
        return launchKey(snapshot.launch(snapshot.entry(launch.name))) !== launchKey(launch);
      } catch {
        return true;
      }
    });
  }

  /** Connects and lists its tools. */
  async state(name: string, { allowExpired = false } = {}): Promise<ServerState> {
    try {
      return await this.withLink(name, async (link, entry) => {
        // A locked server's tools are compared with the lock file, so they must be its current ones.
        const list = await link.tools(this.occasion(), allowExpired && !this.snapshot.locked(entry));
        return { status: "connected", entry, link, list } as const;
      });
    } catch (error) {
      return unavailable(this.snapshot.entry(name), asHostError(error));
    }
  }

  /** Custom, plugin and registered tools: all of them, or those from the files that could hold one id. */
  async customTools(id?: string): Promise<CustomTools> {
    if (this.options.approve && this.view.customFiles.hasPending(id)) await this.approveOnce();
    const { tools, failures } = await this.view.customFiles.load(id);
    // A later source replaces an earlier one's tool of the same name.
    const byName = new Map([...tools, ...this.registered.values()].map((tool) => [tool.definition.name, tool]));
    return { tools: [...byName.values()], failures };
  }

  /** Whether a tool file or plugin is the likeliest source of this id. It runs none of them. */
  looksCustom(id: string): boolean {
    const isServers = this.entries().some((entry) => couldBegin(entry.name, id));
    return this.view.customFiles.couldHold(id).some(({ stem }) => stem !== undefined || !isServers);
  }

  /** The tools of the connected ones among `states`, hidden ones included. */
  catalog(states: ServerState[], customs: CustomTool[] = []): Catalog {
    const listed = states.filter((state) => state.status === "connected");
    const key = [customs.length, customs[0]?.definition.name, ...listed.map(({ entry }) => entry.name)].join("\0");
    const { catalogs, snapshot, verdicts } = this.view;
    const known = catalogs.get(key);
    const catalog = known?.isBuiltFrom(listed, customs) ? known : new Catalog(listed, customs, snapshot, verdicts);
    catalogs.set(key, catalog);
    return catalog;
  }

  /** Of the named servers. With no names, of every server and custom source. */
  async tools(names: string[] = []): Promise<{ tools: HostTool[]; states: ServerState[]; unavailable: Unavailable[] }> {
    const entries = this.entries(names).filter((entry) => entry.enabled || names.length > 0);
    const states = await Promise.all(entries.map((entry) => this.state(entry.name)));
    const customs = names.length === 0 ? (await this.customTools()).tools : [];
    return {
      tools: this.catalog(states, customs).tools,
      states,
      unavailable: states.filter((state) => state.status !== "connected"),
    };
  }

  /** The tool with this id, hidden or not. Only servers whose names could begin the id are started. */
  async find(id: string, { allowExpired = this.options.isLongLived } = {}): Promise<HostTool> {
    const entries = this.entries().filter((entry) => couldBegin(entry.name, id));
    const customs = await this.customTools(id);
    const states = await Promise.all(entries.map((entry) => this.state(entry.name, { allowExpired })));
    const catalog = this.catalog(states, customs.tools);
    const tool = catalog.find(id);
    if (tool) return tool;
    const failures = states.filter((state) => state.status !== "connected");
    const [likeliest] = failures.sort((a, b) => b.entry.name.length - a.entry.name.length);
    if (likeliest) throw likeliest.error;
    if (allowExpired) return this.find(id, { allowExpired: false });
    const [fileFailure] = customs.failures.filter(({ file }) => file.stem !== undefined || entries.length === 0);
    if (fileFailure) throw fileFailure.error;
    if (entries.length === 0) throw this.noServerFor(id, catalog);
    throw catalog.unknown(id);
  }

  use<T>(name: string, work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.withLink(name, (link) => link.use(this.occasion(), work));
  }

  /** Throws why the server may not be used. It starts nothing. */
  link(entry: ServerEntry): ServerLink {
    if (this.isClosed) throw cancelled();
    const { links, snapshot } = this.view;
    let held = links.get(entry.name);
    if (!held?.link.isOpen) {
      // Placeholders are resolved again before a restart, in case a {file:} has changed.
      const launch = snapshot.launch(entry);
      const previous = held?.link;
      held = { link: this.pool.link(launch, snapshot.places), timeouts: launch.timeouts };
      if (previous && previous !== held.link) this.pool.drop((other) => other === previous);
      links.set(entry.name, held);
    }
    // Commands with different limits share the daemon's connections, so each request brings its own.
    held.link.launch.timeouts = held.timeouts;
    return held.link;
  }

  /** How the server was last started, if it has been since the config was read. */
  launchOf(name: string): Launch | undefined {
    return this.view.links.get(name)?.link.launch;
  }

  /** Logs in afresh. The next request uses the new token. */
  async logIn(name: string, options: LogInOptions): Promise<LoginReport> {
    const { logIn } = await import("../login/log-in.js");
    const { launch } = this.link(this.snapshot.entry(name));
    return logIn(launch, { places: this.snapshot.places, redactor: this.pool.redactor }, options);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.pool.off("listChanged", this.relay);
    if (!this.options.pool) await this.pool.close();
  }

  private viewOf(snapshot: Snapshot): View {
    this.pool.redactor.spare(snapshot.config.servers.map(({ name }) => name));
    return new View(snapshot);
  }

  private async withLink<T>(name: string, work: (link: ServerLink, entry: ServerEntry) => Promise<T>): Promise<T> {
    if (this.options.approve && !this.view.links.has(name) && this.snapshot.isPending(this.snapshot.entry(name)))
      await this.approveOnce();
    const attempt = () => {
      const entry = this.snapshot.entry(name);
      return work(this.link(entry), entry);
    };
    try {
      return await attempt();
    } catch (error) {
      // A request that was refused for its login was not carried out, so it is safe to send again.
      const isFixedByLogin = error instanceof HostError && ["needs_auth", "insufficient_scope"].includes(error.code);
      if (!isFixedByLogin || !(await this.askLogin(name))) throw error;
      const result = await attempt();
      // That login worked, so the user may be asked again when it lapses.
      this.logins.delete(name);
      return result;
    }
  }

  private approveOnce(): Promise<void> {
    this.approving ??= this.askApproval();
    return this.approving;
  }

  private async askApproval(): Promise<void> {
    const { snapshot } = this;
    const items = snapshot.unapproved();
    if (!(await this.options.approve?.(items, snapshot))) return;
    await snapshot.approvals.approve(items);
    await this.reload();
  }

  /** One login at a time, since each needs the user's attention. */
  private askLogin(name: string): Promise<boolean> {
    const { login } = this.options;
    if (!login) return Promise.resolve(false);
    const asked = this.logins.get(name) ?? Promise.allSettled(this.logins.values()).then(() => login(name));
    this.logins.set(name, asked);
    // A command has one try. A program that lives on gets another at its next call.
    if (this.options.isLongLived) asked.catch(() => this.logins.get(name) === asked && this.logins.delete(name));
    return asked;
  }

  /** One command is one occasion: what it has learnt since it began is fresh enough for it. */
  private occasion(): Occasion {
    return this.options.isLongLived
      ? { since: performance.now(), backsOff: true }
      : { since: this.openedAt, backsOff: false };
  }

  private noServerFor(id: string, customs: Catalog): HostError {
    const names = this.entries().map((entry) => sanitize(entry.name));
    const cuts = [...id.slice(0, 200).matchAll(/[_.:/]/g)].map((match) => match.index);
    const customIds = [...customs.tools.filter(isVisible).map((tool) => tool.id), ...this.view.customFiles.stems()];
    const [meant = nearest(id, customIds)] = cuts.flatMap((cut) => {
      const server = nearest(id.slice(0, cut), names);
      return server === undefined ? [] : `${server}_${id.slice(cut + 1)}`;
    });
    const hint = meant ? `Did you mean ${meant}?` : "An id is SERVER_TOOL. To see them all, run: mcp tools";
    return new HostError("unknown_name", `There is no tool ${id}: no server's name begins that id.`, { hint });
  }
}
