import { isObject, type JsonObject } from "../base/json.js";
import { jsonFits, limitOf, type PartsKey, partsFit } from "../output/limit.js";
import { isPageAddress, Pages } from "../output/pages.js";
import { denyCheck } from "./authorize.js";
import type { Next, RoutedRequest, Services, Step, TrackedRequest } from "./request.js";

const PARTS: Partial<Record<RoutedRequest["method"], PartsKey>> = {
  "tools/call": "content",
  "prompts/get": "messages",
  "resources/read": "contents",
};

const pagesByHost = new WeakMap<Services, Pages>();

/** Cuts what a model would have to read. */
export const limit: Step = async (request, next, services) => {
  const result = await next(request);
  const { caller, server } = request;
  const { config, places } = services.snapshot;
  const { toolOutput } = config.settings;
  const key = PARTS[request.method];
  // An agent that sees one server as itself has its own limit for it.
  if (caller.kind !== "model" || !key || (server !== undefined && !toolOutput)) return result;

  const { [key]: parts, structuredContent } = result;
  if (!Array.isArray(parts)) return result;
  const size = limitOf(toolOutput);
  const arePartsOver = !partsFit(parts, key, size);
  const isJsonOver = structuredContent !== undefined && mayWithholdJson(request) && !jsonFits(structuredContent, size);
  if ((!arePartsOver && !isJsonOver) || (await isSkillFile(request, services))) return result;

  const { cutResult } = await import("../output/cut.js");
  const publish = (file: string) => pagesOf(services).publish(file, caller.client, denyCheck(request, services));
  return cutResult(result, { key, limit: size, arePartsOver, isJsonOver, places, publish });
};

/** Answers a read of a cut result. It stands before `resolve`, since no server has a part in it. */
export function readPage(request: TrackedRequest, next: Next<TrackedRequest>, services: Services): Promise<JsonObject> {
  if (request.method !== "resources/read" || !isPageAddress(request.params.uri)) return next(request);
  const { uri } = request.params;
  const pages = pagesOf(services);
  // A server that is served as itself may be another gateway, with pages of its own.
  if (request.server !== undefined && !pages.has(uri)) return next(request);
  return pages.read(uri, request.caller.client, limitOf(services.snapshot.config.settings.toolOutput));
}

function pagesOf(services: Services): Pages {
  const pages = pagesByHost.get(services) ?? new Pages();
  pagesByHost.set(services, pages);
  return pages;
}

/** A client that knows a tool's output schema refuses a result without its structured content. */
function mayWithholdJson(request: RoutedRequest): boolean {
  if (request.method !== "tools/call" || request.target.kind !== "tool") return false;
  return !request.knowsOutputSchema || !request.target.tool.definition.outputSchema;
}

/** The client checks a skill's files against their digests. */
async function isSkillFile({ target }: RoutedRequest, { offerings }: Services): Promise<boolean> {
  if (target.kind !== "resource") return false;
  // The server may have left the config while it answered.
  const skills = await offerings.gather("skills", [target.server]).catch(() => undefined);
  return (skills?.items ?? []).some(({ key, definition: { resources } }) => {
    if (key === target.uri) return true;
    if (Array.isArray(resources)) return resources.some((file) => isObject(file) && file.uri === target.uri);
    return key.endsWith("/SKILL.md") && target.uri.startsWith(key.slice(0, -"SKILL.md".length));
  });
}
