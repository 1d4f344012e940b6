// Among many servers, an MCP App's page has to be led to its own server, and so have the calls that it makes.
import { HostError } from "../base/errors.js";
import { isForApp, pageOf } from "../catalog/apps.js";
import type { HostTool } from "../routing/catalog.js";
import type { LiveCatalog } from "../routing/live-catalog.js";
import type { ResourceLocation } from "../routing/resources.js";

const MOST_CLIENTS = 1000;

interface Index {
  tools: HostTool[];
  ids: Set<string>;
  /** By the address that clients know, which is the server's own unless another server's tool names it too. */
  pages: Map<string, ResourceLocation>;
  addresses: Map<HostTool, string>;
  /** The tools that a page may call, by their own names. */
  callable: Map<string, HostTool[]>;
}

export class Apps {
  private known: Index | undefined;
  /** By client: the servers whose pages it has read or whose tools with pages it has called. */
  private readonly opened = new Map<string, Set<string>>();

  constructor(private readonly live: LiveCatalog) {}

  addressOf(tool: HostTool): string | undefined {
    return this.index.addresses.get(tool);
  }

  /** A page need not be in any list of resources. */
  page(uri: string, client: string): ResourceLocation | undefined {
    const page = this.index.pages.get(uri);
    if (page) this.noteOpened(page.server, client);
    return page;
  }

  /** The id for a call's name. A page knows its server's tools only by their own names. */
  idOf(name: string, client: string): string {
    const { ids, callable, addresses } = this.index;
    if (addresses.size === 0) return name;
    if (ids.has(name)) {
      for (const { id, server } of addresses.keys()) if (id === name) this.noteOpened(server, client);
      return name;
    }
    const all = callable.get(name) ?? [];
    const opened = all.filter(({ server }) => this.opened.get(client)?.has(server));
    const [tool, ...others] = opened.length > 0 ? opened : all;
    if (others.length === 0) return tool?.id ?? name;
    throw new HostError("unknown_name", `More than one app has a tool "${name}".`, {
      hint: `Use ${all.map(({ id }) => id).join(" or ")}, or give each server an entry of its own: mcp serve NAME`,
    });
  }

  private noteOpened(server: string, client: string): void {
    const servers = this.opened.get(client) ?? new Set();
    this.opened.delete(client);
    this.opened.set(client, servers.add(server));
    const [oldest = ""] = this.opened.keys();
    if (this.opened.size > MOST_CLIENTS) this.opened.delete(oldest);
  }

  private get index(): Index {
    if (this.known?.tools !== this.live.tools) this.known = indexOf(this.live.tools);
    return this.known;
  }
}

function indexOf(tools: HostTool[]): Index {
  const withPages = tools.flatMap((tool) => {
    const uri = tool.custom ? undefined : pageOf(tool.definition);
    return uri === undefined ? [] : { tool, uri };
  });
  const owners = new Map<string, Set<string>>();
  for (const { tool, uri } of withPages) owners.set(uri, (owners.get(uri) ?? new Set<string>()).add(tool.server));
  const index: Index = {
    tools,
    ids: new Set(tools.map(({ id }) => id)),
    pages: new Map(),
    addresses: new Map(),
    callable: new Map(),
  };
  for (const { tool, uri } of withPages) {
    // Clients render only what begins with ui://, so the usual mcp:SERVER: would not do.
    const isOwn = owners.get(uri)?.size === 1 && !uri.startsWith("ui://mcpmoor/");
    const address = isOwn ? uri : `ui://mcpmoor/${encodeURIComponent(tool.server)}/${uri.slice("ui://".length)}`;
    index.pages.set(address, { server: tool.server, uri });
    index.addresses.set(tool, address);
  }
  const servers = new Set(withPages.map(({ tool }) => tool.server));
  for (const tool of tools) {
    if (!tool.custom && servers.has(tool.server) && isForApp(tool.definition))
      index.callable.set(tool.name, [...(index.callable.get(tool.name) ?? []), tool]);
  }
  return index;
}
