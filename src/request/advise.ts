// Adds what we know to a tool's own failure: its signature, or a variable that its server was not given.
import type { CallToolResult } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { shapeOf } from "../catalog/shape.js";
import { signatureOf } from "../catalog/signature.js";
import { withheldVariableHint } from "../connect/withheld.js";
import { textBlock, textOf } from "../protocol/results.js";
import { RPC_CODES } from "../protocol/revisions.js";
import type { HostTool } from "../routing/catalog.js";
import type { RoutedRequest, Step } from "./request.js";

/** SDKs report invalid arguments as an ordinary tool error, so only its words can tell. */
const REFUSES_ARGUMENTS =
  /-32602|validation (error|failed)|validating "?arg|invalid (argument|param|input)|deserializ\w+ param/i;

export const advise: Step = async (request, next, { servers }) => {
  const { target, caller, interaction } = request;
  if (target.kind !== "tool" || request.server !== undefined) return next(request);
  const { tool } = target;
  const launch = tool.custom ? undefined : servers.launch(tool.server);
  const expected = () => `Expected: ${signatureOf(tool.id, tool.definition)}`;
  let result: CallToolResult;
  try {
    result = (await next(request)) as CallToolResult;
  } catch (error) {
    if (!(error instanceof HostError) || error.details.rpcCode === undefined) throw error;
    const isRefusal = error.details.rpcCode === RPC_CODES.invalidParams;
    throw error.with({ hint: isRefusal ? expected() : (withheldVariableHint(error.message, launch) ?? error.hint) });
  }

  if (interaction.onWarning) {
    const effect = result.isError ? "" : ", and may have ignored it";
    for (const key of undeclared(request, tool))
      interaction.onWarning(`${tool.id} declares no argument "${key}"${effect}.`);
  }
  if (!result.isError || !launch) return result;
  const text = textOf(result);
  const advice = REFUSES_ARGUMENTS.test(text.slice(0, 500)) ? expected() : withheldVariableHint(text, launch);
  if (advice) interaction.onAdvice?.(advice);
  return advice && caller.kind === "model" ? { ...result, content: [...result.content, textBlock(advice)] } : result;
};

function undeclared({ sent }: RoutedRequest, { definition: { inputSchema } }: HostTool): string[] {
  const { properties } = shapeOf(inputSchema, inputSchema);
  if (properties.size === 0 || inputSchema.additionalProperties || inputSchema.patternProperties) return [];
  return Object.keys(sent.arguments ?? {}).filter((key) => !properties.has(key));
}
