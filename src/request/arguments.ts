// Puts the arguments in the form in which they will be sent, so that the rules judge that form.
import { HostError } from "../base/errors.js";
import type { JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { figure } from "../base/words.js";
import { withWords } from "../catalog/argument-words.js";
import { type ArgumentCheck, argumentCheck } from "../catalog/arguments.js";
import { convertArguments, withRequiredDefaults } from "../catalog/convert.js";
import { mismatchedHeader } from "../connect/http/headers.js";
import { isTooDeep } from "../protocol/codec.js";
import { RPC_CODES } from "../protocol/revisions.js";
import type { HostTool } from "../routing/catalog.js";
import { checkPromptArguments } from "../routing/prompts.js";
import type { RoutedRequest, Step } from "./request.js";

const checks = new WeakMap<HostTool, ArgumentCheck>();

export const checkArguments: Step = (request, next) => {
  const { target, sent } = request;
  if (isTooDeep([sent, request.method === "tools/call" && request.words])) {
    const limit = figure(LIMITS.messageDepth);
    throw new HostError("invalid_arguments", `The arguments are nested deeper than the limit of ${limit} levels.`);
  }
  if (request.method === "prompts/get" && target.kind === "prompt")
    checkPromptArguments(target.prompt, request.params.arguments);
  if (request.method !== "tools/call" || target.kind !== "tool") return next(request);
  const { definition } = target.tool;
  const { params, headers } = request;
  const mismatch = (args: JsonObject) => headers && mismatchedHeader(definition.inputSchema, args, headers);
  // JSON text may stand for an object, with a marked argument inside.
  const header =
    headers && (mismatch(params.arguments) ?? mismatch(convertArguments(params.arguments, definition.inputSchema)));
  if (header) {
    const message = `The ${header} header does not agree with the arguments.`;
    throw new HostError("invalid_arguments", message, { rpcCode: RPC_CODES.headerMismatch });
  }
  // The server judges these itself, as it would directly. The rules consider each way in which it may read them.
  if (request.server !== undefined) return next(request);
  return next({ ...request, sent: { ...sent, arguments: toolArguments(request, target.tool) } });
};

function toolArguments(request: RoutedRequest & { method: "tools/call" }, tool: HostTool): JsonObject {
  const { params, words, caller, skipsValidation } = request;
  const { inputSchema } = tool.definition;
  const given = words ? withWords(params.arguments, words, inputSchema) : params.arguments;
  const args = withRequiredDefaults(
    caller.kind === "model" ? convertArguments(given, inputSchema) : given,
    inputSchema,
  );
  if (skipsValidation) return args;
  const check = checks.get(tool) ?? argumentCheck(tool.id, tool.definition);
  checks.set(tool, check);
  check(args);
  return args;
}
