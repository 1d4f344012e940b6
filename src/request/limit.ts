import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Step } from "./request.js";

/** Cuts what a model would have to read. */
export const limit: Step = async (request, next, services) => {
  const result = await next(request);
  if (request.caller.kind !== "model") return result;
  const { limitOutput, limitParts } = await import("../output/limit.js");
  const { config, places } = services.snapshot;
  const { toolOutput } = config.settings;
  if (request.method === "tools/call") return limitOutput(result as CallToolResult, toolOutput, places);
  const key = request.method === "prompts/get" ? "messages" : "contents";
  const parts = result[key];
  return Array.isArray(parts) ? { ...result, [key]: await limitParts(parts, toolOutput, places) } : result;
};
