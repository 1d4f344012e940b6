// Among many servers, an MCP App's page has to be led to its own server, and so have the calls that it makes.
import type { Tool } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { isForApp, pageOf, withoutApps, withPage } from "../catalog/apps.js";
import { type HostTool, isVisible } from "../routing/catalog.js";
import type { LiveCatalog } from "../routing/live-catalog.js";
import type { Offerings } from "../routing/offerings.js";
import type { ResourceLocation } from "../routing/resources.js";

/** Clients render only what begins with ui://, so the usual mcp:SERVER: would not do. */
const QUALIFIED = "ui://mcpmoor/";

interface Index {
  tools: HostTool[];
  ids: Set<string>;
  pages: Map<HostTool, ResourceLocation>;
  servers: Set<string>;
  /** The tools of every server that has a page, hidden or not, by their own names. */
  byOwnName: Map<string, HostTool[]>;
}

export class Apps {
  private known: Index | undefined;
  /** The servers that have had each own name. A page may stay open after its server has left the config. */
  private readonly owners = new Map<string, Set<string>>();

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
      const definition = withPage(tool.definition, page && (isOwn ? page.uri : addressOf(page)));
      const isApart = hasApps && servers.size > 0 && (tool.custom !== undefined || !servers.has(tool.server));
      return isApart ? withoutApps(definition) : definition;
    };
  }

  /** A page need not be in any list of resources. */
  async page(uri: string): Promise<ResourceLocation | undefined> {
    const isQualified = uri.startsWith(QUALIFIED);
    const page = [...this.index.pages.values()].find((one) => uri === (isQualified ? addressOf(one) : one.uri));
    if (!page) return undefined;
    const servers = isQualified ? [] : [...((await this.claims()).get(uri) ?? [])];
    if (servers.length > 1) {
      throw new HostError("unknown_name", `More than one server has ${uri}.`, {
        hint: `List the tools again, or use ${servers.map((server) => `mcp:${server}:${uri}`).join(" or ")}.`,
      });
    }
    return page;
  }

  /** The pages' own addresses that several servers claim. */
  async contested(): Promise<Set<string>> {
    return new Set([...(await this.claims())].flatMap(([uri, servers]) => (servers.size > 1 ? uri : [])));
  }

  /** The id for a call's name. A page knows its server's tools only by their own names, and a call names no page. */
  idOf(name: string): string {
    const { ids, byOwnName } = this.index;
    const [tool] = ids.has(name) ? [] : (byOwnName.get(name) ?? []);
    if (tool && this.owners.get(name)?.size !== 1) {
      throw new HostError("unknown_name", `More than one app has a tool "${name}".`, {
        hint: "Give each of their servers an entry of its own in the agent: mcp serve NAME",
      });
    }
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

  private get index(): Index {
    const tools = this.live.everyTool;
    if (this.known?.tools === tools) return this.known;
    this.known = indexOf(tools);
    for (const [name, named] of this.known.byOwnName)
      this.owners.set(name, new Set([...(this.owners.get(name) ?? []), ...named.map(({ server }) => server)]));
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
  const withPages = new Set(
    tools.filter((tool) => !tool.custom && pageOf(tool.definition)).map(({ server }) => server),
  );
  const byOwnName = new Map<string, HostTool[]>();
  for (const tool of tools)
    if (!tool.custom && withPages.has(tool.server))
      byOwnName.set(tool.name, [...(byOwnName.get(tool.name) ?? []), tool]);
  return { tools, ids: new Set(tools.map(({ id }) => id)), pages, servers, byOwnName };
}
