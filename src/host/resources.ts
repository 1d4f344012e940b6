import { HostError } from "../base/errors.js";
import type { JsonObject } from "../base/json.js";
import { unlessAborted } from "../base/waiting.js";
import { shellWord } from "../base/words.js";
import { CALLING } from "../connect/failures.js";
import { limitParts } from "../output/limit.js";
import { readResultOf } from "../protocol/results.js";
import { openAuditRecord } from "./audit.js";
import { type CallControls, enforce, identityOf } from "./consent.js";
import type { Host } from "./host.js";
import type { Gathered, Offered, Offerings } from "./offerings.js";

export interface Located {
  server: string;
  /** As its server knows it. */
  uri: string;
}

const MOST_LINKS = 10_000;

/** The spelling that names a resource's server too. It is also what `read` rules match. */
export function qualified({ server, uri }: Located): string {
  return `mcp:${server}:${uri}`;
}

/** Every server's resources under one address each: the server's own, unless another lists it too. */
export class Resources {
  /** Which server's tool gave a link. Such a resource need not be in any list. */
  private readonly links = new Map<string, string>();

  constructor(
    private readonly host: Host,
    private readonly offerings: Offerings,
  ) {}

  async list(kind: "resources" | "resourceTemplates", servers?: string[]): Promise<Gathered> {
    const gathered = await this.offerings.gather(kind, servers);
    const items = gathered.items.filter(({ server, key }) => this.verdict({ server, uri: key }).action !== "deny");
    const uses = new Map<string, number>();
    for (const { key } of items) uses.set(key, (uses.get(key) ?? 0) + 1);
    const named = (item: Offered) =>
      uses.get(item.key) === 1 ? item : { ...item, id: qualified({ server: item.server, uri: item.key }) };
    return { ...gathered, items: items.map(named) };
  }

  noteLink({ server, uri }: Located): void {
    this.links.delete(uri);
    this.links.set(uri, server);
    for (const oldest of this.links.keys()) {
      if (this.links.size <= MOST_LINKS) break;
      this.links.delete(oldest);
    }
  }

  /** Finds the one server to ask. An address is never tried on several, since it may itself be private. */
  async locate(uri: string): Promise<Located> {
    const [named] = this.host
      .entries()
      .filter(({ name }) => uri.startsWith(`mcp:${name}:`))
      .sort((a, b) => b.name.length - a.name.length);
    if (named) return { server: named.name, uri: uri.slice(`mcp:${named.name}:`.length) };
    const linker = this.links.get(uri);
    if (linker !== undefined) return { server: linker, uri };

    const { gather } = this.offerings;
    const [resources, templates] = await Promise.all([gather("resources"), gather("resourceTemplates")]);
    const all = [...resources.items, ...templates.items];
    const scheme = uri.slice(0, uri.indexOf(":") + 1);
    const owners = [
      all.filter(({ key }) => key === uri),
      templates.items.filter(({ key }) => uri.startsWith(key.split("{", 1)[0] || "\0")),
      all.filter(({ key }) => scheme !== "" && key.startsWith(scheme)),
    ].find((items) => items.length > 0);
    const [server, ...others] = new Set(owners?.map((item) => item.server));
    if (server !== undefined && others.length === 0) return { server, uri };
    if (server !== undefined) {
      const choices = [server, ...others].map((name) => shellWord(qualified({ server: name, uri })));
      throw new HostError("unknown_name", `More than one server may have ${uri}.`, {
        hint: `Use ${choices.join(" or ")}.`,
      });
    }
    throw new HostError("unknown_name", `No server lists the resource ${uri}.`, {
      hint: `To see them, run: mcp resources. To ask one server anyway, use ${shellWord(qualified({ server: "SERVER", uri }))}.`,
    });
  }

  async read(address: string, controls: CallControls = {}): Promise<JsonObject & { contents: unknown[] }> {
    const located = await unlessAborted(this.locate(address), controls.signal);
    const { server, uri } = located;
    const record = openAuditRecord(this.host);
    let outcome = "ok";
    try {
      record?.decide(`read ${server}`, this.verdict(located));
      await this.permit(located, controls);
      const sent = await this.host.use(server, (connection) =>
        connection.send("resources/read", { uri }, CALLING, controls),
      );
      const { contents: all, ...result } = readResultOf(sent, uri);
      const { config, places } = this.host.snapshot;
      return {
        ...result,
        contents: controls.forModel ? await limitParts(all, config.settings.toolOutput, places) : all,
      };
    } catch (error) {
      outcome = error instanceof HostError ? error.code : "internal";
      throw error;
    } finally {
      record?.finish(outcome);
    }
  }

  /** Throws unless the rules, or the user, let this resource be read. */
  async permit(located: Located, controls: CallControls): Promise<void> {
    const { server, uri } = located;
    await unlessAborted(this.offerings.assertOpen(server), controls.signal);
    const identity = () => identityOf(this.host.snapshot.entry(server));
    await enforce(this.host, this.verdict(located), { id: `read ${server}`, arguments: { uri }, identity }, controls);
  }

  private verdict({ server, uri }: Located) {
    return this.host.verdicts.forRead(server, uri);
  }
}
