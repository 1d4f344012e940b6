import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { parseExact, stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject } from "../base/json.js";

/** What OpenCode gives a tool's `execute`. */
export interface CustomContext {
  sessionID: string;
  messageID: string;
  agent: string;
  directory: string;
  worktree: string;
  abort: AbortSignal;
  metadata(update: { title?: string }): void;
  ask(request: { permission: string; patterns?: string[] }): Promise<void>;
}

/** A tool that runs in this process. */
export interface CustomTool {
  definition: Tool;
  /** What a standing consent is bound to. */
  identity: string;
  run(args: JsonObject, context: CustomContext): unknown;
}

const MCP_RESULT = ["content", "structuredContent", "isError", "_meta"];
const OPENCODE_RESULT = ["output", "attachments", "title", "metadata"];
const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];

/** Takes text, OpenCode's `{output, attachments}`, an MCP result, or any JSON value. */
export function resultOf(value: unknown): CallToolResult {
  if (hasOnly(value, MCP_RESULT) && Array.isArray(value.content) && value.content.every(isBlock))
    return parseExact(stringifyExact(value)) as CallToolResult;
  const { output, attachments }: JsonObject =
    hasOnly(value, OPENCODE_RESULT) && typeof value.output === "string" ? value : { output: value };
  const text = typeof output === "string" ? output : (stringifyExact(output) ?? "");
  return { content: [{ type: "text", text }, ...(Array.isArray(attachments) ? attachments.flatMap(blockOf) : [])] };
}

/** Data may have a "content" or an "output" of its own, and its other members must not be lost. */
function hasOnly(value: unknown, keys: string[]): value is JsonObject {
  return isObject(value) && Object.keys(value).every((key) => keys.includes(key));
}

function isBlock(block: unknown): boolean {
  return isObject(block) && BLOCK_TYPES.includes(String(block.type));
}

function blockOf(attachment: unknown): CallToolResult["content"] {
  if (!isObject(attachment) || typeof attachment.url !== "string") return [];
  const { url, filename = "attachment" } = attachment;
  const [, type, data] = /^data:([^,]*);base64,(.*)$/s.exec(url) ?? [];
  const mimeType = String(attachment.mime ?? type ?? "application/octet-stream");
  if (data === undefined) return [{ type: "resource_link", uri: url, name: String(filename), mimeType }];
  if (mimeType.startsWith("image/")) return [{ type: "image", data, mimeType }];
  if (mimeType.startsWith("audio/")) return [{ type: "audio", data, mimeType }];
  const uri = `attachment:${encodeURIComponent(String(filename))}`;
  return [{ type: "resource", resource: { uri, blob: data, mimeType } }];
}
