import { randomUUID } from "node:crypto";
import type { EventEmitter } from "node:events";
import {
  type CompleteResult,
  type GetPromptResult,
  isSpecType,
  type Prompt,
  ProtocolError,
  type ReadResourceResult,
  type Resource,
  type ResourceTemplateType,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject, stableJson } from "../base/json.js";
import { clientInfo } from "../connect/capabilities.js";
import type { ListKind } from "../connect/connection.js";
import type { Host } from "../host/host.js";
import { META, MODERN_PROTOCOL, NEWEST_LEGACY_PROTOCOL, RPC_CODES } from "../protocol/revisions.js";
import type { FromCaller } from "../request/request.js";
import type { OfferingList } from "../routing/offerings.js";
import { ownResult, promptResultFor, readResultFor, toolResultFor, validPart } from "./content.js";
import { asProtocolError, asToolError, stopped } from "./failures.js";
import { directExchange, interactionOver } from "./interaction.js";
import { explainBadParams } from "./params.js";
import type { Exchange, Rounds } from "./rounds.js";
import type { GatewayTools } from "./tools.js";

export interface Peer {
  era: "legacy" | "modern";
  /** It may ask for the instructions. */
  isGreeting: boolean;
  /** It outlasts one request, and so hears of changes here. */
  isLasting: boolean;
}

/** What a session uses of its gateway. */
interface SessionServices extends EventEmitter<{ changed: [kind: ListKind] }> {
  readonly host: Host;
  readonly tools: GatewayTools;
  readonly rounds: Rounds;
  readonly isClosed: boolean;
}

/** One client's MCP requests, turned into the host's. */
export class ClientSession {
  readonly server: Server;
  private readonly isModern: boolean;
  private readonly subscribed = new Map<string, AbortController>();
  private readonly name: string | undefined;

  constructor(
    private readonly gateway: SessionServices,
    { era, isLasting }: Peer,
    instructions: string | undefined,
  ) {
    this.isModern = era === "modern";
    this.name = isLasting ? randomUUID() : undefined;
    const resources = { listChanged: true, ...(!this.isModern && { subscribe: true }) };
    const capabilities = {
      tools: { listChanged: true },
      prompts: { listChanged: true },
      resources,
      completions: {},
      logging: {},
    };
    this.server = new Server(clientInfo(), { capabilities, instructions });
    explainBadParams(this.server);
    this.serveTools();
    this.serveResources();
    this.servePrompts();
    const announce = (kind: ListKind) =>
      void this.server.notification({ method: `notifications/${kind}/list_changed` }).catch(() => {});
    if (isLasting) gateway.on("changed", announce);
    this.server.onclose = () => {
      gateway.off("changed", announce);
      for (const subscription of this.subscribed.values()) subscription.abort();
    };
  }

  private get revision(): string {
    return this.server.getNegotiatedProtocolVersion() ?? (this.isModern ? MODERN_PROTOCOL : NEWEST_LEGACY_PROTOCOL);
  }

  private serveTools(): void {
    const { server, gateway, isModern } = this;
    server.setRequestHandler("tools/list", async () => ({ tools: await gateway.tools.list() }));
    // A handler's result would have to pass the SDK's schema, after the tool has run.
    server.use("tools/call", async ({ params = {} }, context) => {
      const { name, arguments: args = {} } = params as JsonObject;
      if (typeof name !== "string" || !isObject(args))
        throw new ProtocolError(RPC_CODES.invalidParams, 'A call needs a "name", and its "arguments" in an object.');
      return this.exchange(context, ["tools/call", name, args], async (from) => {
        const result = await gateway.tools.call(name, args, from).catch((error: unknown) => {
          const isUnlisted = error instanceof HostError && error.code === "unknown_name" && !gateway.tools.isOwn(name);
          if (isUnlisted) throw error;
          return asToolError(gateway.isClosed ? stopped() : error, gateway.host.pool.redactor, isModern);
        });
        return toolResultFor(this.revision, result);
      });
    });
  }

  private serveResources(): void {
    const { server, gateway } = this;
    const { host } = gateway;
    const { resources } = host;
    server.setRequestHandler("resources/list", async () => ({
      resources: presented<Resource>(await resources.list("resources"), "uri", isSpecType.Resource),
    }));
    server.setRequestHandler("resources/templates/list", async () => {
      const templates = await resources.list("resourceTemplates");
      return {
        resourceTemplates: presented<ResourceTemplateType>(templates, "uriTemplate", isSpecType.ResourceTemplate),
      };
    });
    server.setRequestHandler("resources/read", ({ params: { uri } }, context) =>
      this.exchange(context, ["resources/read", uri], async (from) => {
        const result = await host
          .send({ ...from, method: "resources/read", params: { uri } })
          .catch(this.refuse({ uri }));
        // It passed this user's rules, so no shared cache may hand it to another.
        const scope = (this.isModern || "cacheScope" in result) && { cacheScope: "private" };
        return readResultFor({ ...result, ...scope }) as ReadResourceResult;
      }),
    );
    if (this.isModern) return;
    server.setRequestHandler("resources/subscribe", ({ params: { uri } }, context) =>
      directExchange(context, (exchange) => this.subscribe(uri, this.from(exchange, context))).catch(
        this.refuse({ uri }),
      ),
    );
    server.setRequestHandler("resources/unsubscribe", ({ params: { uri } }) => {
      this.subscribed.get(uri)?.abort();
      this.subscribed.delete(uri);
      return {};
    });
  }

  private servePrompts(): void {
    const { server } = this;
    const { host } = this.gateway;
    server.setRequestHandler("prompts/list", async () => ({
      prompts: presented<Prompt>(await host.prompts.list(), "name", isSpecType.Prompt),
    }));
    server.setRequestHandler("prompts/get", ({ params: { name, arguments: args = {} } }, context) =>
      this.exchange(
        context,
        ["prompts/get", name, args],
        async (from) =>
          promptResultFor(
            this.revision,
            await host.send({ ...from, method: "prompts/get", params: { name, arguments: args } }),
          ) as GetPromptResult,
      ),
    );
    server.setRequestHandler("completion/complete", ({ params: { ref, argument, context: known } }, context) =>
      directExchange(context, async (exchange) => {
        // A completion comes at each keystroke, and has no room for a question.
        const from = { ...this.from(exchange, context), interaction: {} };
        return completionOf(
          await host.send({ ...from, method: "completion/complete", params: { ref, argument, context: known } }),
        );
      }).catch(this.refuse()),
    );
  }

  /** The subscription outlasts its request, and ends with the session, an unsubscribe or a change in the rules. */
  private async subscribe(uri: string, from: FromCaller): Promise<JsonObject> {
    const controller = new AbortController();
    const cancel = () => controller.abort();
    const onUpdate = () => void this.server.sendResourceUpdated({ uri }).catch(() => {});
    const own = { signal: controller.signal, interaction: { ...from.interaction, onUpdate } };
    const earlier = this.subscribed.get(uri);
    this.subscribed.set(uri, controller);
    from.signal?.addEventListener("abort", cancel);
    try {
      return await this.gateway.host.send({ ...from, ...own, method: "resources/subscribe", params: { uri } });
    } catch (error) {
      if (this.subscribed.get(uri) === controller) this.subscribed.delete(uri);
      throw error;
    } finally {
      from.signal?.removeEventListener("abort", cancel);
      earlier?.abort();
    }
  }

  /** Runs work that may have questions for the client, in the way that the client's era puts them. */
  private exchange<T>(context: ServerContext, subject: unknown, work: (from: FromCaller) => Promise<T>) {
    const start = (exchange: Exchange) => work(this.from(exchange, context)).catch(this.refuse());
    return this.isModern ? this.gateway.rounds.run(context, subject, start) : directExchange(context, start);
  }

  private from(exchange: Exchange, { mcpReq }: ServerContext): FromCaller {
    const envelope: JsonObject = { ...mcpReq.envelope };
    const declared = this.isModern ? envelope[META.clientCapabilities] : this.server.getClientCapabilities();
    const interaction = interactionOver(exchange, {
      capabilities: isObject(declared) ? declared : {},
      wantsLogs: !this.isModern || envelope[META.logLevel] !== undefined,
    });
    // The protocol's own keys describe one hop, and are made anew for the next.
    const meta = Object.entries(mcpReq._meta ?? {}).filter(
      ([key]) => key !== "progressToken" && !key.startsWith("io.modelcontextprotocol/"),
    );
    // Over HTTP, a 2026-07-28 client has no session, and only its name ties its requests together.
    const client = this.name ?? stableJson(envelope[META.clientInfo] ?? null);
    const caller = { kind: "model", id: this, client } as const;
    return { caller, interaction, signal: exchange.signal, meta: Object.fromEntries(meta) };
  }

  private refuse(data?: object) {
    return (error: unknown): never => {
      throw asProtocolError(error, this.gateway.host.pool.redactor, data);
    };
  }
}

function completionOf(result: JsonObject): CompleteResult {
  const completion = { values: [], ...(isObject(result.completion) && result.completion) };
  return { ...ownResult(result), completion };
}

/** Each item under its id, without what a strict client would refuse the whole list for. */
function presented<T>({ items }: OfferingList, key: string, isValid: (item: unknown) => boolean): T[] {
  const named = items.map(({ id, key: name, definition }) => ({ name, ...definition, [key]: id }));
  return named.flatMap((item) => validPart(item, isValid, [key, "name"]) ?? []) as T[];
}
