import { asHostError, cancelled, HostError } from "../base/errors.js";
import type { ServerEntry } from "../config/model.js";
import type { Timeouts } from "../config/schema.js";
import type { Connection } from "../connect/connection.js";
import { type Launch, launchKey } from "../connect/launch.js";
import type { LinkOptions, ServerLink } from "../pool/link.js";
import type { Pool } from "../pool/pool.js";
import type { ConfigView } from "./config-view.js";
import { type ServerState, unavailable } from "./status.js";

export interface ServersOptions {
  isLongLived: boolean;
  /** Asks the user to approve what is pending. It is called at the first use of such a server. */
  askApproval?: () => Promise<void>;
  /** Asked once for each server that needs a login. Resolving true means that the user has now logged in. */
  login?: (server: string) => Promise<boolean>;
}

/** A link may be shared with other hosts. The launch, with its time limits, is this host's own. */
interface Held {
  link: ServerLink;
  launch: Launch;
}

const FIXED_BY_LOGIN = ["needs_auth", "insufficient_scope"];
/** A request that fails in one of these ways was not carried out, so it is safe to send again. */
export const REFUSED = ["key_refused", ...FIXED_BY_LOGIN];

/** The config's servers by name, each joined to its link in the pool when it is first needed. */
export class Servers {
  private readonly held = new WeakMap<ConfigView, Map<string, Held>>();
  private readonly logins = new Map<string, Promise<boolean>>();
  private readonly openedAt = performance.now();
  private isClosed = false;

  constructor(
    private readonly source: { readonly snapshot: ConfigView },
    private readonly pool: Pool,
    private readonly options: ServersOptions,
  ) {}

  /** The named servers, or all of them. */
  entries(names: string[] = []): ServerEntry[] {
    const { snapshot } = this.source;
    return names.length > 0 ? [...new Set(names)].map((name) => snapshot.entry(name)) : snapshot.servers;
  }

  /** Connects and lists its tools. */
  async state(name: string, { allowExpired = false } = {}): Promise<ServerState> {
    try {
      return await this.withLink(name, async (link, options, entry) => {
        // A locked server's tools are compared with the lock file, so they must be its current ones.
        const list = await link.tools(options, allowExpired && !this.source.snapshot.locked(entry));
        return { status: "connected", entry, link, list } as const;
      });
    } catch (error) {
      return unavailable(this.source.snapshot.entry(name), asHostError(error));
    }
  }

  use<T>(name: string, work: (connection: Connection, timeouts: Required<Timeouts>) => Promise<T>): Promise<T> {
    return this.withLink(name, (link, options) =>
      link.use(options, (connection) => work(connection, options.timeouts)),
    );
  }

  /** Throws why the server may not be used. It starts nothing. */
  launch(name: string): Launch {
    return this.hold(name).launch;
  }

  /** The link that this config has used for the server, if it has used one. */
  linkOf(name: string): ServerLink | undefined {
    return this.holdings().get(name)?.link;
  }

  close(): void {
    this.isClosed = true;
  }

  private holdings(): Map<string, Held> {
    const { snapshot } = this.source;
    const held = this.held.get(snapshot) ?? new Map<string, Held>();
    this.held.set(snapshot, held);
    return held;
  }

  /** Placeholders are resolved again before a restart and after a refusal, in case a {file:} has changed. */
  private hold(name: string, wasRefused = false): Held {
    if (this.isClosed) throw cancelled();
    const { snapshot } = this.source;
    const previous = this.holdings().get(name);
    if (previous?.link.isOpen && !wasRefused) return previous;
    const launch = snapshot.launch(snapshot.entry(name));
    const held = { link: this.pool.link(launch, snapshot.places), launch };
    if (previous && previous.link !== held.link) this.pool.drop((link) => link === previous.link);
    this.holdings().set(name, held);
    return held;
  }

  private async withLink<T>(
    name: string,
    work: (link: ServerLink, options: LinkOptions, entry: ServerEntry) => Promise<T>,
  ): Promise<T> {
    const { askApproval, isLongLived } = this.options;
    if (askApproval && !this.linkOf(name) && this.source.snapshot.isPending(this.source.snapshot.entry(name)))
      await askApproval();
    // What a command has learnt since it began is current for it, and its user may have just mended the server.
    const attempt = ({ link, launch: { timeouts } }: Held) => {
      const startedAt = isLongLived ? performance.now() : this.openedAt;
      return work(link, { timeouts, startedAt, obeysBackoff: isLongLived }, this.source.snapshot.entry(name));
    };
    const first = this.hold(name);
    try {
      return await attempt(first);
    } catch (error) {
      if (!(error instanceof HostError && REFUSED.includes(error.code))) throw error;
      const fresh = this.hold(name, true);
      if (launchKey(fresh.launch) !== launchKey(first.launch)) return attempt(fresh);
      if (!FIXED_BY_LOGIN.includes(error.code) || !(await this.askLogin(name))) throw error;
      const result = await attempt(this.hold(name));
      // That login worked, so the user may be asked again when it lapses.
      this.logins.delete(name);
      return result;
    }
  }

  /** One login at a time, since each needs the user's attention. */
  private askLogin(name: string): Promise<boolean> {
    const { login, isLongLived } = this.options;
    if (!login) return Promise.resolve(false);
    const asked = this.logins.get(name) ?? Promise.allSettled(this.logins.values()).then(() => login(name));
    this.logins.set(name, asked);
    // A command has one try. A program that lives on gets another at its next call.
    if (isLongLived) asked.catch(() => this.logins.get(name) === asked && this.logins.delete(name));
    return asked;
  }
}
