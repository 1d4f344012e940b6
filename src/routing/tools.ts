import { HostError, NeedsOwnProcess } from "../base/errors.js";
import { nearest } from "../base/suggest.js";
import { couldBegin, sanitize } from "../catalog/ids.js";
import type { CustomTool } from "../custom/definition.js";
import { Catalog, type HostTool, isVisible } from "./catalog.js";
import type { ConfigView } from "./config-view.js";
import type { CustomFiles, CustomTools } from "./custom-files.js";
import type { Servers, ServersOptions } from "./servers.js";
import type { ServerState, Unavailable } from "./status.js";
import type { Verdicts } from "./verdicts.js";

/** What changes when the host reloads. */
export interface ReloadedParts {
  readonly snapshot: ConfigView;
  readonly verdicts: Verdicts;
  readonly customFiles: CustomFiles;
}

export interface ToolsOptions extends Pick<ServersOptions, "isLongLived" | "askApproval"> {
  /** A custom tool expects its caller's folder and environment, which the daemon does not have. */
  isInDaemon?: boolean;
}

/** Every server's tools and the custom ones, by id. */
export class Tools {
  /** Tools that a program has added through the library, by name. */
  readonly registered = new Map<string, CustomTool>();
  private readonly catalogs = new WeakMap<ConfigView, Map<string, Catalog>>();

  constructor(
    private readonly current: ReloadedParts,
    private readonly servers: Servers,
    private readonly options: ToolsOptions,
  ) {}

  /** Custom, plugin and registered tools: all of them, or those from the files that could hold one id. */
  async custom(id?: string): Promise<CustomTools> {
    this.assertMayLoad(id);
    if (this.current.customFiles.hasPending(id)) await this.options.askApproval?.();
    const { tools, failures } = await this.current.customFiles.load(id);
    // A later source replaces an earlier one's tool of the same name.
    const byName = new Map([...tools, ...this.registered.values()].map((tool) => [tool.definition.name, tool]));
    return { tools: [...byName.values()], failures };
  }

  /** The tools of the connected ones among `states`, hidden ones included. */
  catalog(states: ServerState[], customs: CustomTool[] = []): Catalog {
    const listed = states.filter((state) => state.status === "connected");
    const key = [customs.length, customs[0]?.definition.name, ...listed.map(({ entry }) => entry.name)].join("\0");
    const { snapshot, verdicts } = this.current;
    const catalogs = this.catalogs.get(snapshot) ?? new Map<string, Catalog>();
    const known = catalogs.get(key);
    const catalog = known?.isBuiltFrom(listed, customs) ? known : new Catalog(listed, customs, snapshot, verdicts);
    this.catalogs.set(snapshot, catalogs.set(key, catalog));
    return catalog;
  }

  /** Of the named servers. With no names, of every server and custom source. */
  async list(names: string[] = []): Promise<{ tools: HostTool[]; states: ServerState[]; unavailable: Unavailable[] }> {
    if (names.length === 0) this.assertMayLoad(undefined);
    const entries = this.servers.entries(names).filter((entry) => entry.enabled || names.length > 0);
    const states = await Promise.all(entries.map((entry) => this.servers.state(entry.name)));
    const customs = names.length === 0 ? (await this.custom()).tools : [];
    return {
      tools: this.catalog(states, customs).tools,
      states,
      unavailable: states.filter((state) => state.status !== "connected"),
    };
  }

  /** The tool with this id, hidden or not. Only servers whose names could begin the id are started. */
  async find(id: string, { allowExpired = this.options.isLongLived } = {}): Promise<HostTool> {
    const entries = this.servers.entries().filter((entry) => couldBegin(entry.name, id));
    const customs = await this.custom(id);
    const states = await Promise.all(entries.map((entry) => this.servers.state(entry.name, { allowExpired })));
    const catalog = this.catalog(states, customs.tools);
    const tool = catalog.find(id);
    // A plugin may choose any id, so it can only be told by loading it.
    if (tool?.custom && this.options.isInDaemon) throw new NeedsOwnProcess();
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

  /** As `find`, by the name that the server itself gives the tool. */
  async findOwn(server: string, name: string, { allowExpired = this.options.isLongLived } = {}): Promise<HostTool> {
    const state = await this.servers.state(server, { allowExpired });
    if (state.status !== "connected") throw state.error;
    const catalog = this.catalog([state]);
    const tool = catalog.tools.find((tool) => tool.name === name);
    if (tool) return tool;
    if (allowExpired) return this.findOwn(server, name, { allowExpired: false });
    throw catalog.unknown(name, "name");
  }

  /** It throws in the daemon when a tool file or plugin is the likeliest source of the id. */
  private assertMayLoad(id: string | undefined): void {
    if (!this.options.isInDaemon) return;
    const isServers = id !== undefined && this.servers.entries().some((entry) => couldBegin(entry.name, id));
    if (this.current.customFiles.couldHold(id).some(({ stem }) => stem !== undefined || !isServers))
      throw new NeedsOwnProcess();
  }

  private noServerFor(id: string, customs: Catalog): HostError {
    const names = this.servers.entries().map((entry) => sanitize(entry.name));
    const cuts = [...id.slice(0, 200).matchAll(/[_.:/]/g)].map((match) => match.index);
    const customIds = [...customs.tools.filter(isVisible).map((tool) => tool.id), ...this.current.customFiles.stems()];
    const [meant = nearest(id, customIds)] = cuts.flatMap((cut) => {
      const server = nearest(id.slice(0, cut), names);
      return server === undefined ? [] : `${server}_${id.slice(cut + 1)}`;
    });
    const hint = meant ? `Did you mean ${meant}?` : "An id is SERVER_TOOL. To see them all, run: mcp tools";
    return new HostError("unknown_name", `There is no tool ${id}: no server's name begins that id.`, { hint });
  }
}
