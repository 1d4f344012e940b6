import { loginFile } from "../auth/store.js";
import { stringifyExact } from "../base/exact-json.js";
import { stampOf } from "../base/files.js";
import { within } from "../base/waiting.js";
import { namesIn } from "../catalog/definitions.js";
import { definitionOf } from "../config/model.js";
import type { ListKind } from "../connect/connection.js";
import type { Launch } from "../connect/launch.js";
import type { ServerLink } from "../pool/link.js";
import { type AllLists, ListStore, type OfferingKind, type StoredLists } from "../pool/list-store.js";
import type { Pool } from "../pool/pool.js";
import type { ServerTools } from "../pool/tool-cache.js";
import type { ConfigView } from "./config-view.js";
import type { Offerings } from "./offerings.js";
import type { Servers } from "./servers.js";
import type { ConnectedState, ServerState } from "./status.js";

const OLD_MS = 24 * 3_600_000;
/** How long an unused server runs on after listing. Some add tools just after their start, and a call may be next. */
const LINGER_MS = 1000;
/** How long a look-up holds, before the entry's files are read again. */
const LOOK_UP_MS = 1000;
/** How long a server's tools wait for its other lists. */
const OTHER_LISTS_MS = 500;
const DEBOUNCE_MS = 250;
const ANNOUNCED_AS: [ListKind, OfferingKind[]][] = [
  ["resources", ["resources", "resourceTemplates", "skills"]],
  ["prompts", ["prompts"]],
];

export interface LazySource {
  readonly snapshot: ConfigView;
  readonly pool: Pool;
  readonly servers: Servers;
  readonly offerings: Offerings;
}

export interface LazyListeners {
  /** Its state should be asked for again. */
  onStale(name: string): void;
  /** It has a new state that nobody asked for. */
  onState(name: string, state: ServerState): void;
  onChanged(kind: ListKind): void;
}

/** One server under one key of the store. */
interface LazyServer {
  name: string;
  key: string;
  link: ServerLink;
  lookedUp: { snapshot: ConfigView; logins: string; at: number };
  known: StoredLists | undefined;
  /** The server's own tools when its other lists were last asked for. Unset when they must be asked for again. */
  listedWith?: ServerTools["tools"];
  /** A client may have been given the known lists, and so must be told if the server's own differ. */
  wasOffered?: boolean;
  hasFailed?: boolean;
  /** It is being started because its lists are old, and they are offered meanwhile. */
  isRenewing?: boolean;
  /** How many listings are under way. */
  listings: number;
  keeping?: Promise<void>;
  stopTimer?: NodeJS.Timeout;
  debounce?: NodeJS.Timeout;
}

/** Answers for unused servers from their stored lists. One that has to be started to list is stopped again. */
export class LazyStart {
  private readonly store: ListStore;
  private readonly byName = new Map<string, LazyServer>();
  private isClosed = false;

  constructor(
    private readonly host: LazySource,
    private readonly listeners: LazyListeners,
  ) {
    this.store = new ListStore(host.snapshot.places, host.pool.redactor);
  }

  /** The server as its stored lists show it, unless it is in use, has none, or may not be used. It starts nothing. */
  async stored(name: string): Promise<ConnectedState | undefined> {
    const server = await this.lookUp(name);
    return server && this.storedState(server);
  }

  /** It starts the server only if it is in use, or its lists are missing or old. */
  async state(name: string): Promise<ServerState> {
    const server = await this.lookUp(name);
    if (!server) return this.host.servers.state(name, { isUse: false });
    const isDirect = server.hasFailed || (server.link.isOpen && !server.isRenewing);
    const stored = isDirect ? undefined : this.storedState(server);
    if (!stored) return this.list(server);
    if (isOld(server.known) && !server.isRenewing && server.listings === 0) void this.renew(server);
    return stored;
  }

  /** The server has announced a change to its resources or prompts. */
  changed(name: string): void {
    const server = this.byName.get(name);
    if (!server) return;
    server.debounce ??= setTimeout(() => {
      server.debounce = server.listedWith = undefined;
      if (this.isTracked(server)) this.listeners.onStale(name);
    }, DEBOUNCE_MS).unref();
  }

  /** Resolves once what has been listed is on disk. */
  close(): Promise<void> {
    this.isClosed = true;
    return this.store.saved;
  }

  private isTracked(server: LazyServer): boolean {
    return !this.isClosed && this.byName.get(server.name) === server;
  }

  /** Undefined for a server that is not lazy, and for one that may not be used, whose own state then says why. */
  private async lookUp(name: string): Promise<LazyServer | undefined> {
    const { snapshot, servers, pool } = this.host;
    const last = this.byName.get(name);
    const logins = last?.link.launch.type === "local" ? "" : stampOf(loginFile(snapshot.places));
    if (last && last.lookedUp.snapshot === snapshot && last.link === servers.linkOf(name) && !last.link.isClosed) {
      const isSameLogin = last.link.launch.type === "local" || last.lookedUp.logins === logins;
      if (isSameLogin && performance.now() - last.lookedUp.at < LOOK_UP_MS) return last;
    }
    const found = await this.find(name).catch(() => undefined);
    if (snapshot !== this.host.snapshot) return this.lookUp(name);
    const previous = this.byName.get(name);
    const lookedUp = { snapshot, logins, at: performance.now() };
    if (found && previous?.key === found.key) return Object.assign(previous, found, { lookedUp });
    if (found) {
      const known = this.store.read(found.key);
      if (known) pool.redactor.spare(namesIn(known.lists.tools));
      this.byName.set(name, { name, ...found, lookedUp, known, listings: 0 });
    } else this.byName.delete(name);
    if (previous) {
      this.listeners.onStale(name);
      if (previous.wasOffered) for (const [kind] of ANNOUNCED_AS) this.listeners.onChanged(kind);
    }
    return this.byName.get(name);
  }

  private async find(name: string): Promise<{ link: ServerLink; key: string } | undefined> {
    const { snapshot, servers } = this.host;
    if (definitionOf(snapshot.entry(name))?.start === "eager") return undefined;
    const link = servers.link(name);
    // Its lists may depend on the client's roots, which are not known at the start and may change.
    if (link.launch.relaysRoots || hasKeychainLogin(link.launch, snapshot)) return undefined;
    return { link, key: await this.store.keyOf(link.launch) };
  }

  private storedState(server: LazyServer): ConnectedState | undefined {
    const { name, link, known } = server;
    if (!known || this.host.servers.isUsed(link)) return undefined;
    server.wasOffered = true;
    const { offerings, ...described } = known.lists;
    const list = { ...described, listMs: 0, isPrivate: true, isCurrent: () => false };
    return { status: "connected", entry: this.host.snapshot.entry(name), link, list, stored: offerings };
  }

  private async renew(server: LazyServer): Promise<void> {
    server.isRenewing = true;
    // It throws only for a server that has left the config.
    const state = await this.list(server).catch(() => undefined);
    server.isRenewing = false;
    if (!state || !this.isTracked(server)) return;
    this.listeners.onState(server.name, state);
    // A change that it announced meanwhile was answered from the old lists.
    if (state.status === "connected" && server.link.isOpen && !state.list.isCurrent(true))
      this.listeners.onStale(server.name);
  }

  private async list(server: LazyServer): Promise<ServerState> {
    if (!server.link.isOpen) server.listedWith = undefined;
    server.listings++;
    const state = await this.host.servers.state(server.name, { isUse: false }).finally(() => server.listings--);
    server.hasFailed = state.status !== "connected";
    if (state.status !== "connected") return state;
    if (server.listedWith !== state.list.tools) {
      server.listedWith = state.list.tools;
      server.listings++;
      // One after another, so that an earlier listing never replaces a later one.
      server.keeping = Promise.resolve(server.keeping)
        .then(() => this.keep(server, state))
        .catch(() => this.forget(server))
        .finally(() => server.listings--);
      await within(OTHER_LISTS_MS, server.keeping, () => {});
    }
    this.stopSoon(server);
    return state;
  }

  /** Gets the server's other lists, announces what differs from the known ones, and stores them all. */
  private async keep(server: LazyServer, { link, list }: ConnectedState): Promise<void> {
    const { offerings, isPrivate } = await this.host.offerings.listEverything(server.name);
    // They belong to the key only if the entry and the login stayed the same meanwhile.
    const now = await this.find(server.name);
    if (now?.key !== server.key || now.link !== link || !this.isTracked(server)) {
      server.listedWith = undefined;
      return this.lookUpAgain(server);
    }
    const { tools, warnings, instructions, protocol, info, capabilities } = list;
    const lists: AllLists = { tools, warnings, instructions, protocol, info, capabilities, offerings };
    const before = server.known?.lists.offerings;
    server.known = { lists, listedAt: Date.now() };
    this.store.write(server.key, lists, link.launch, isPrivate || list.isPrivate);
    if (!before || !server.wasOffered) return;
    server.wasOffered = !this.host.servers.isUsed(link);
    for (const [announced, kinds] of ANNOUNCED_AS) {
      if (kinds.some((kind) => stringifyExact(before[kind]) !== stringifyExact(offerings[kind])))
        this.listeners.onChanged(announced);
    }
  }

  /** Nothing can stand in for a server that gives only some of its lists, so it keeps running. */
  private forget(server: LazyServer): void {
    if (!this.isTracked(server)) return;
    if (server.wasOffered) for (const [kind] of ANNOUNCED_AS) this.listeners.onChanged(kind);
    server.known = server.wasOffered = undefined;
  }

  private stopSoon(server: LazyServer): void {
    if (this.host.servers.isUsed(server.link)) return;
    server.stopTimer ??= setTimeout(() => {
      server.stopTimer = undefined;
      if (!this.isTracked(server)) this.lookUpAgain(server);
      else if (server.listings > 0) this.stopSoon(server);
      else if (server.known && !server.hasFailed) this.stop(server);
    }, LINGER_MS).unref();
  }

  /** Nothing here waits, so no request can come between the check for a use and the stop. */
  private stop(server: LazyServer): void {
    const { name, link } = server;
    if (!this.host.servers.stopUnused(link)) return;
    try {
      // A list leaves out the tools of a closed link, so the next link takes its place at once.
      server.link = this.host.servers.link(name);
      const state = this.storedState(server);
      if (state) this.listeners.onState(name, state);
    } catch {
      // The entry has broken since the start, which its next state reports.
    }
    this.lookUpAgain(server);
  }

  private lookUpAgain({ name, lookedUp }: LazyServer): void {
    lookedUp.at = Number.NEGATIVE_INFINITY;
    this.listeners.onStale(name);
  }
}

/** A time in the future means that the clock was changed. */
function isOld(known: StoredLists | undefined): boolean {
  return known !== undefined && Math.abs(Date.now() - known.listedAt) > OLD_MS;
}

/** Only the keychain could say whose login it is, and asking it may put a question on the screen. */
function hasKeychainLogin(launch: Launch, { places }: ConfigView): boolean {
  const isKeychain = places.env.MCPMOOR_AUTH_STORE?.trim().toLowerCase() === "keychain";
  return isKeychain && launch.type === "remote" && launch.oauth !== false;
}
