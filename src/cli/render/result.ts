import type { CallToolResult } from "@modelcontextprotocol/client";
import { stringifyExact } from "../../base/exact-json.js";
import { isObject, type JsonObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { outputSaver, type SaveOutput } from "../../output/saved.js";
import type { Context } from "../context.js";

export async function printResult(context: Context, { content, structuredContent }: CallToolResult): Promise<void> {
  const save = outputSaver(context.places);
  for (const block of content) await printContent(context, block, save);
  const hasText = content.some((block) => block?.type === "text");
  if (structuredContent !== undefined && !hasText) printText(context, stringifyExact(structuredContent, 2));
}

/** One content block or resource. Text is printed, and anything binary is saved to a file that is named. */
export async function printContent(context: Context, block: unknown, save: SaveOutput): Promise<void> {
  const item: JsonObject = isObject(block) ? (isObject(block.resource) ? block.resource : block) : {};
  const binary = item.data ?? item.blob;
  if (typeof item.text === "string") printText(context, item.text);
  else if (typeof binary === "string") {
    const extension =
      /^\w+\/(?:x-)?([a-z\d]{2,5})(?:$|[+;])/.exec(asText(item.mimeType))?.[1]?.replace("plain", "txt") ?? "bin";
    const file = await save(extension, Buffer.from(binary, "base64"));
    context.out.line(`Saved ${asText(item.mimeType ?? "binary data")} to ${file}`);
  } else if (item.type === "resource_link")
    context.out.line(`Resource: ${asText(item.uri)}${item.name ? ` (${asText(item.name)})` : ""}`);
  else printText(context, stringifyExact(block));
}

/** A pipe gets the text unaltered, but for a final line end. A terminal gets it masked and harmless. */
export function printText({ out, io }: Context, text: string): void {
  if (io.stdout.isTTY) out.block(text);
  else {
    io.stdout.write(text);
    if (!text.endsWith("\n")) io.stdout.write("\n");
  }
}
