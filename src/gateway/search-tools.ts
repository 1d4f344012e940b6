// The two tools of `serve --search`.
import type { CallToolResult } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject } from "../base/json.js";
import { shorten } from "../base/words.js";
import { argumentCheck } from "../catalog/arguments.js";
import { convertArguments } from "../catalog/convert.js";
import { SEARCH_TOOL, searchToolDefinitions } from "../catalog/search-tools.js";
import { shapeOf } from "../catalog/shape.js";
import { signatureOf } from "../catalog/signature.js";
import type { Host } from "../host/host.js";
import { DEFAULT_MAX_BYTES } from "../output/limit.js";
import type { FromCaller } from "../request/request.js";
import type { LiveCatalog } from "../routing/live-catalog.js";

const MOST_MATCHES = 5;
const LONGEST_BRIEF = 1000;
const WRAPPERS = ["args", "params", "parameters", "input"];

const OWN = new Map(
  searchToolDefinitions().map((tool) => [tool.name, { tool, check: argumentCheck(tool.name, tool) }]),
);

export async function callSearchTool(
  name: string,
  given: JsonObject,
  from: FromCaller,
  host: Host,
  live: LiveCatalog,
): Promise<CallToolResult> {
  const own = OWN.get(name);
  const args = convertArguments(given, own?.tool.inputSchema);
  own?.check(args);
  if (name === SEARCH_TOOL) return search(String(args.query), host, live);
  // Small models put a tool's arguments beside its name.
  const { name: id, arguments: inner, ...beside } = args;
  if (inner !== undefined && Object.keys(beside).length > 0)
    throw new HostError("invalid_arguments", `Put "${Object.keys(beside).join('", "')}" inside "arguments".`);
  const params = { name: String(id), arguments: isObject(inner) ? inner : await unwrapped(String(id), beside, live) };
  return host.send({ ...from, method: "tools/call", params }).catch((error: unknown) => {
    if (!(error instanceof HostError && error.code === "unknown_name")) throw error;
    throw error.with({ hint: `${error.hint ?? ""}\nTo find a tool, use ${SEARCH_TOOL}.`.trim() });
  });
}

/** They also guess another word for "arguments", which counts unless the tool itself takes it. */
async function unwrapped(id: string, beside: JsonObject, live: LiveCatalog): Promise<JsonObject> {
  const [key = "", ...others] = Object.keys(beside);
  const inner = beside[key];
  if (others.length > 0 || !WRAPPERS.includes(key) || !isObject(inner)) return beside;
  const schema = (await live.currentTools()).find((tool) => tool.id === id)?.definition.inputSchema;
  return schema && !shapeOf(schema, schema).properties.has(key) ? inner : beside;
}

async function search(query: string, host: Host, live: LiveCatalog): Promise<CallToolResult> {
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
  let room = (host.snapshot.config.settings.toolOutput?.max_bytes ?? DEFAULT_MAX_BYTES) - size({ tools: [], ...rest });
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
