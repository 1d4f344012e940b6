// Among many servers, an MCP App's page has to be led to its own server, and so have the calls that it makes.
import type { Tool } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { isForApp, pageOf, withoutApps, withPage } from "../catalog/apps.js";
import { type HostTool, isVisible } from "../routing/catalog.js";
import type { LiveCatalog } from "../routing/live-catalog.js";
import type { Offerings } from "../routing/offerings.js";
import type { ResourceLocation } from "../routing/resources.js";

const MOST_CLIENTS = 1000;
/** Clients render only what begins with ui://, so the usual mcp:SERVER: would not do. */
const QUALIFIED = "ui://mcpmoor/";

interface Index {
  tools: HostTool[];
  byId: Map<string, HostTool>;
  pages: Map<HostTool, ResourceLocation>;
  servers: Set<string>;
  /** The tools of those servers. Hidden ones count, or a call to one would go to another server's of that name. */
  byOwnName: Map<string, HostTool[]>;
}

export class Apps {
  private known: Index | undefined;
  /** By client: the servers whose pages it has read or whose tools with pages it has called. */
  private readonly opened = new Map<string, Set<string>>();

  constructor(
    private readonly live: LiveCatalog,
    private readonly offerings: Offerings,
  ) {}

  /** How to show each tool: with its page's address here, and for a client with Apps, closed to other servers' pages. */
  async view(hasApps: boolean): Promise<(tool: HostTool) => Tool> {
    const claims = await this.claims();
    const { pages, servers } = this.index;
    return (tool) => {
      const page = pages.get(tool);
      const isOwn = page && claims.get(page.uri)?.size === 1 && !page.uri.startsWith(QUALIFIED);
      if (page) return isOwn ? tool.definition : withPage(tool.definition, addressOf(page));
      const isApart = hasApps && servers.size > 0 && (tool.custom !== undefined || !servers.has(tool.server));
      return isApart ? withoutApps(tool.definition) : tool.definition;
    };
  }

  /** A page need not be in any list of resources. */
  async page(uri: string, client: string): Promise<ResourceLocation | undefined> {
    const isQualified = uri.startsWith(QUALIFIED);
    const page = [...this.index.pages.values()].find((one) => uri === (isQualified ? addressOf(one) : one.uri));
    if (!page) return undefined;
    const servers = isQualified ? [] : [...((await this.claims()).get(uri) ?? [])];
    if (servers.length > 1) {
      throw new HostError("unknown_name", `More than one server has ${uri}.`, {
        hint: `List the tools again, or use ${servers.map((server) => `mcp:${server}:${uri}`).join(" or ")}.`,
      });
    }
    this.noteOpened(page.server, client);
    return page;
  }

  /** The pages' own addresses that several servers claim. */
  async contested(): Promise<Set<string>> {
    return new Set([...(await this.claims())].flatMap(([uri, servers]) => (servers.size > 1 ? uri : [])));
  }

  /** The id for a call's name. A page knows its server's tools only by their own names. */
  idOf(name: string, client: string): string {
    const { byId, byOwnName, pages, servers } = this.index;
    if (servers.size === 0) return name;
    const named = byId.get(name);
    const opened = this.opened.get(client);
    // A client lets no page call a tool that is not for pages, so the id is then what was meant.
    const mayBeOwnName = !named || (opened && servers.has(named.server) && isForApp(named.definition));
    const own = mayBeOwnName ? (byOwnName.get(name) ?? []).filter(({ server }) => opened?.has(server) ?? true) : [];
    const meant = [...new Set(named ? [named, ...own] : own)];
    const [tool] = meant;
    if (meant.length > 1) {
      const ids = meant.filter((one) => one !== named && isVisible(one)).map(({ id }) => `${id}, or `);
      throw new HostError("unknown_name", `More than one app has a tool "${name}".`, {
        hint: `Use ${ids.join("")}an entry of its own for each server: mcp serve NAME`,
      });
    }
    if (named && pages.has(named)) this.noteOpened(named.server, client);
    return tool && isForApp(tool.definition) ? tool.id : name;
  }

  /** For each page's own address, the servers whose tools name it or whose resources list it. */
  private async claims(): Promise<Map<string, Set<string>>> {
    const claims = new Map<string, Set<string>>();
    for (const { server, uri } of this.index.pages.values())
      claims.set(uri, (claims.get(uri) ?? new Set<string>()).add(server));
    if (claims.size === 0) return claims;
    for (const { server, key } of (await this.offerings.gather("resources")).items) claims.get(key)?.add(server);
    return claims;
  }

  private noteOpened(server: string, client: string): void {
    const servers = this.opened.get(client) ?? new Set();
    this.opened.delete(client);
    this.opened.set(client, servers.add(server));
    const [oldest = ""] = this.opened.keys();
    if (this.opened.size > MOST_CLIENTS) this.opened.delete(oldest);
  }

  private get index(): Index {
    const tools = this.live.everyTool;
    if (this.known?.tools !== tools) this.known = indexOf(tools);
    return this.known;
  }
}

function addressOf({ server, uri }: ResourceLocation): string {
  return `${QUALIFIED}${encodeURIComponent(server)}/${uri.slice("ui://".length)}`;
}

function indexOf(tools: HostTool[]): Index {
  const pages = new Map<HostTool, ResourceLocation>();
  for (const tool of tools) {
    const uri = tool.custom || !isVisible(tool) ? undefined : pageOf(tool.definition);
    if (uri !== undefined) pages.set(tool, { server: tool.server, uri });
  }
  const servers = new Set([...pages.keys()].map(({ server }) => server));
  const byOwnName = new Map<string, HostTool[]>();
  for (const tool of tools)
    if (!tool.custom && servers.has(tool.server)) byOwnName.set(tool.name, [...(byOwnName.get(tool.name) ?? []), tool]);
  return { tools, byId: new Map(tools.map((tool) => [tool.id, tool])), pages, servers, byOwnName };
}
