// What a tool's definition says about MCP Apps: pages that a client renders, and that call tools themselves.
import type { Tool } from "@modelcontextprotocol/client";
import { isObject } from "../base/json.js";

/** The earlier spelling of `ui.resourceUri`, which servers still write beside it. */
const FLAT_KEY = "ui/resourceUri";

export const isForModel = (tool: Tool) => isVisibleTo("model", tool);
export const isForApp = (tool: Tool) => isVisibleTo("app", tool);

/** The address of the page that shows the tool's results. */
export function pageOf({ _meta }: Tool): string | undefined {
  const uri = (isObject(_meta?.ui) && _meta.ui.resourceUri) || _meta?.[FLAT_KEY];
  return typeof uri === "string" && uri.startsWith("ui://") ? uri : undefined;
}

/** The tool with this address under each spelling that it uses, so that the two cannot name different pages. */
export function withPage(tool: Tool, resourceUri: string | undefined): Tool {
  if (!tool._meta) return tool;
  const meta = { ...tool._meta };
  if (isObject(meta.ui) && "resourceUri" in meta.ui) meta.ui = { ...meta.ui, resourceUri };
  if (FLAT_KEY in meta) meta[FLAT_KEY] = resourceUri;
  return { ...tool, _meta: meta };
}

/** The tool, marked so that a client lets no page call it. */
export function withoutApps(tool: Tool): Tool {
  const ui = { ...(isObject(tool._meta?.ui) && tool._meta.ui), visibility: isForModel(tool) ? ["model"] : [] };
  return { ...tool, _meta: { ...tool._meta, ui } };
}

function isVisibleTo(user: "model" | "app", { _meta }: Tool): boolean {
  const visibility = isObject(_meta?.ui) ? _meta.ui.visibility : undefined;
  return !Array.isArray(visibility) || visibility.includes(user);
}
