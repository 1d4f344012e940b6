import { type CallToolResult, isSpecType, type Tool } from "@modelcontextprotocol/server";
import { HostError } from "../base/errors.js";
import { stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject } from "../base/json.js";
import { asText, shorten } from "../base/words.js";
import { argumentCheck } from "../catalog/arguments.js";
import { convertArguments } from "../catalog/convert.js";
import { SEARCH_TOOL, searchToolDefinitions } from "../catalog/search-tools.js";
import { shapeOf } from "../catalog/shape.js";
import { signatureOf } from "../catalog/signature.js";
import type { Host } from "../host/host.js";
import { DEFAULT_MAX_BYTES } from "../output/limit.js";
import type { FromCaller } from "../request/request.js";
import type { HostTool } from "../routing/catalog.js";
import type { LiveCatalog } from "../routing/live-catalog.js";
import { validPart } from "./content.js";

const MOST_MATCHES = 5;
const LONGEST_BRIEF = 1000;
const WRAPPERS = ["args", "params", "parameters", "input"];

/** The gateway's tools: each under its id, or all behind a search. */
export class GatewayTools {
  private readonly shown = new WeakMap<HostTool[], Tool[]>();
  private readonly searchTools = new Map(
    searchToolDefinitions().map((tool) => [tool.name, { tool, check: argumentCheck(tool.name, tool) }]),
  );

  constructor(
    private readonly host: Host,
    private readonly live: LiveCatalog,
    private readonly isSearch: boolean,
  ) {}

  async list(): Promise<Tool[]> {
    if (this.isSearch) return searchToolDefinitions();
    const tools = await this.live.currentTools();
    const shown = this.shown.get(tools) ?? tools.map(presented);
    this.shown.set(tools, shown);
    return shown;
  }

  isOwn(name: string): boolean {
    return this.isSearch && this.searchTools.has(name);
  }

  async call(name: string, given: JsonObject, from: FromCaller): Promise<CallToolResult> {
    const send = (id: string, sent: JsonObject) =>
      this.host.send({ ...from, method: "tools/call", params: { name: id, arguments: sent } });
    const own = this.isSearch ? this.searchTools.get(name) : undefined;
    if (!own) return send(name, given);
    const args = convertArguments(given, own.tool.inputSchema);
    own.check(args);
    if (name === SEARCH_TOOL) return this.search(String(args.query));
    // Small models put a tool's arguments beside its name.
    const { name: id, arguments: inner, ...beside } = args;
    if (inner !== undefined && Object.keys(beside).length > 0)
      throw new HostError("invalid_arguments", `Put "${Object.keys(beside).join('", "')}" inside "arguments".`);
    const sent = isObject(inner) ? inner : await this.unwrapped(String(id), beside);
    return send(String(id), sent).catch((error: unknown) => {
      if (!(error instanceof HostError && error.code === "unknown_name")) throw error;
      throw error.with({ hint: `${error.hint ?? ""}\nTo find a tool, use ${SEARCH_TOOL}.`.trim() });
    });
  }

  /** They also guess another word for "arguments", which counts unless the tool itself takes it. */
  private async unwrapped(id: string, beside: JsonObject): Promise<JsonObject> {
    const [key = "", ...others] = Object.keys(beside);
    const inner = beside[key];
    if (others.length > 0 || !WRAPPERS.includes(key) || !isObject(inner)) return beside;
    const schema = (await this.live.currentTools()).find((tool) => tool.id === id)?.definition.inputSchema;
    return schema && !shapeOf(schema, schema).properties.has(key) ? inner : beside;
  }

  private async search(query: string): Promise<CallToolResult> {
    const { host, live } = this;
    const matches = await live.find(query, MOST_MATCHES);
    const down = live.states
      .filter((state) => state.status !== "connected")
      .filter(({ entry, status }) => status !== "disabled" && !host.verdicts.deniesServer(entry.name))
      .map(({ entry, status, error }) => ({ server: entry.name, status, fix: error.hint }));
    const rest = {
      ...(matches.length === 0 && { hint: "Nothing matches. Try other words." }),
      ...(down.length > 0 && { unavailable: down }),
    };
    const size = (part: object) => Buffer.byteLength(stringifyExact(part)) + 1;
    let room =
      (host.snapshot.config.settings.toolOutput?.max_bytes ?? DEFAULT_MAX_BYTES) - size({ tools: [], ...rest });
    // A schema that does not fit gives way to a signature, so the answer is always whole JSON.
    const tools = matches.flatMap(({ id: name, definition }, at): object[] => {
      const { description = "", inputSchema } = definition;
      const full = { name, description, inputSchema };
      const signature = shorten(signatureOf(name, definition), LONGEST_BRIEF);
      const match = size(full) < room ? full : { name, description: shorten(description, LONGEST_BRIEF), signature };
      room -= size(match);
      return room > 0 || at === 0 ? [match] : [];
    });
    return { content: [{ type: "text", text: stringifyExact({ tools, ...rest }) }] };
  }
}

/**
 * A definition that strict clients accept, since one that they refuse costs the whole list. It has no output schema:
 * that would promise structured content, which the output limit may have to withhold.
 */
function presented({ id: name, definition }: HostTool): Tool {
  const { outputSchema: _output, execution: _execution, inputSchema: written, ...rest } = definition;
  const asObject = (member: unknown) => (isObject(member) ? member : member === false ? { not: {} } : {});
  const members = Object.entries(written.properties ?? {}).map(([key, member]) => [key, asObject(member)]);
  const inputSchema = {
    ...written,
    ...(written.properties && { properties: Object.fromEntries(members) }),
    ...(written.required && { required: written.required.map(asText) }),
  };
  const tool = validPart({ ...rest, name, inputSchema }, isSpecType.Tool, ["name", "inputSchema"]);
  return (tool ?? { name, description: definition.description, inputSchema }) as Tool;
}
