import {
  CLIENT_CAPABILITIES_META_KEY,
  type CompleteRequestParams,
  type CompleteResult,
  type GetPromptResult,
  isSpecType,
  LOG_LEVEL_META_KEY,
  type Prompt,
  ProtocolError,
  type ReadResourceResult,
  type Resource,
  type ResourceTemplateType,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { clientInfo } from "../connect/capabilities.js";
import type { ListKind } from "../connect/connection.js";
import { CALLING } from "../connect/failures.js";
import type { CallControls } from "../host/consent.js";
import type { Gathered } from "../host/offerings.js";
import { MODERN_PROTOCOL, NEWEST_LEGACY_PROTOCOL, RPC_CODES } from "../protocol/revisions.js";
import { ownResult, promptResultFor, readResultFor, toolResultFor, validPart } from "./content.js";
import { controlsOver, directExchange } from "./controls.js";
import { asProtocolError, asToolError, stopped } from "./failures.js";
import type { Gateway } from "./gateway.js";
import type { Exchange } from "./rounds.js";

export interface Peer {
  era: "legacy" | "modern";
  /** It may ask for the instructions. */
  isGreeting: boolean;
  /** It outlasts one request, and so hears of changes here. */
  isLasting: boolean;
}

/** One client's MCP requests, turned into host calls. */
export class Session {
  readonly server: Server;
  private readonly isModern: boolean;
  private readonly subscribed = new Map<string, () => void>();

  constructor(
    private readonly gateway: Gateway,
    { era, isLasting }: Peer,
    instructions: string | undefined,
  ) {
    this.isModern = era === "modern";
    const resources = { listChanged: true, ...(!this.isModern && { subscribe: true }) };
    const capabilities = {
      tools: { listChanged: true },
      prompts: { listChanged: true },
      resources,
      completions: {},
      logging: {},
    };
    this.server = new Server(clientInfo(), { capabilities, instructions });
    this.serveTools();
    this.serveResources();
    this.servePrompts();
    const announce = (kind: ListKind) =>
      void this.server.notification({ method: `notifications/${kind}/list_changed` }).catch(() => {});
    if (isLasting) gateway.on("changed", announce);
    this.server.onclose = () => {
      gateway.off("changed", announce);
      for (const end of this.subscribed.values()) end();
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
      return this.exchange(context, ["tools/call", name, args], async (controls) => {
        const result = await gateway.tools.call(name, args, controls).catch((error: unknown) => {
          const isUnlisted = error instanceof HostError && error.code === "unknown_name" && !gateway.tools.isOwn(name);
          if (isUnlisted) throw error;
          return asToolError(gateway.isClosed ? stopped() : error, gateway.live.host.pool.redactor, isModern);
        });
        return toolResultFor(this.revision, result);
      });
    });
  }

  private serveResources(): void {
    const { server, gateway } = this;
    const { resources } = gateway.live;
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
      this.exchange(context, ["resources/read", uri], async (controls) => {
        const result = await resources.read(uri, controls).catch(this.refuse({ uri }));
        // It passed this user's rules, so no shared cache may hand it to another.
        const scope = (this.isModern || "cacheScope" in result) && { cacheScope: "private" };
        return readResultFor({ ...result, ...scope }) as ReadResourceResult;
      }),
    );
    if (this.isModern) return;
    server.setRequestHandler("resources/subscribe", ({ params: { uri } }, context) =>
      this.subscribe(uri, this.controls(directExchange(context), context)).catch(this.refuse({ uri })),
    );
    server.setRequestHandler("resources/unsubscribe", ({ params: { uri } }) => {
      this.subscribed.get(uri)?.();
      this.subscribed.delete(uri);
      return {};
    });
  }

  private servePrompts(): void {
    const { server } = this;
    const { prompts } = this.gateway.live;
    server.setRequestHandler("prompts/list", async () => ({
      prompts: presented<Prompt>(await prompts.list(), "name", isSpecType.Prompt),
    }));
    server.setRequestHandler("prompts/get", ({ params: { name, arguments: args = {} } }, context) =>
      this.exchange(
        context,
        ["prompts/get", name, args],
        async (controls) => promptResultFor(this.revision, await prompts.get(name, args, controls)) as GetPromptResult,
      ),
    );
    server.setRequestHandler("completion/complete", ({ params }, { mcpReq: { signal } }) =>
      this.complete(params, signal).catch(this.refuse()),
    );
  }

  private async subscribe(uri: string, controls: CallControls): Promise<JsonObject> {
    const { live, subscriptions } = this.gateway;
    const located = await live.resources.locate(uri);
    await live.resources.permit(located, controls);
    const end = await subscriptions.add(located, () => void this.server.sendResourceUpdated({ uri }).catch(() => {}));
    this.subscribed.get(uri)?.();
    this.subscribed.set(uri, end);
    return {};
  }

  private async complete(
    { ref, argument, context }: CompleteRequestParams,
    signal: AbortSignal,
  ): Promise<CompleteResult> {
    const { host, prompts, resources } = this.gateway.live;
    const owner =
      ref.type === "ref/prompt"
        ? await prompts.find(ref.name)
        : (await resources.list("resourceTemplates")).items.find(({ id }) => id === ref.uri);
    const none = { completion: { values: [] } };
    if (!owner) return none;
    const theirs = ref.type === "ref/prompt" ? { ...ref, name: owner.key } : { ...ref, uri: owner.key };
    const params = { ref: theirs, argument, context };
    return host.use(owner.server, async (connection) =>
      connection.server.capabilities.completions
        ? completionOf(await connection.send("completion/complete", params, CALLING, { signal, caller: this }))
        : none,
    );
  }

  /** Runs work that may have questions for the client, in the way that the client's era puts them. */
  private exchange<T>(context: ServerContext, subject: unknown, work: (controls: CallControls) => Promise<T>) {
    const start = (exchange: Exchange) => work(this.controls(exchange, context)).catch(this.refuse());
    return this.isModern ? this.gateway.rounds.run(context, subject, start) : start(directExchange(context));
  }

  private controls(exchange: Exchange, { mcpReq }: ServerContext): CallControls {
    const envelope: JsonObject = { ...mcpReq.envelope };
    const declared = this.isModern ? envelope[CLIENT_CAPABILITIES_META_KEY] : this.server.getClientCapabilities();
    return controlsOver(exchange, {
      caller: this,
      capabilities: isObject(declared) ? declared : {},
      wantsLogs: !this.isModern || envelope[LOG_LEVEL_META_KEY] !== undefined,
    });
  }

  private refuse(data?: object) {
    return (error: unknown): never => {
      throw asProtocolError(error, this.gateway.live.host.pool.redactor, data);
    };
  }
}

function completionOf(result: JsonObject): CompleteResult {
  const completion = { values: [], ...(isObject(result.completion) && result.completion) };
  return { ...ownResult(result), completion };
}

/** Each item under its id, without what a strict client would refuse the whole list for. */
function presented<T>({ items }: Gathered, key: string, isValid: (item: unknown) => boolean): T[] {
  const named = items.map(({ id, key: name, definition }) => ({ name, ...definition, [key]: id }));
  return named.flatMap((item) => validPart(item, isValid, [key, "name"]) ?? []) as T[];
}
