import { isSpecType, ProtocolError, type Server } from "@modelcontextprotocol/server";
import { RPC_CODES } from "../protocol/revisions.js";

type Needs = [isValid: (params: unknown) => boolean, words: string];

const URI: Needs = [isSpecType.ResourceRequestParams, 'a "uri" that is a string'];
const PAGE: Needs = [isSpecType.PaginatedRequestParams, 'its "cursor", if it has one, to be a string'];
const NEEDS: Record<string, Needs> = {
  initialize: [
    isSpecType.InitializeRequestParams,
    'a "protocolVersion", "capabilities" and a "clientInfo" with a name and a version',
  ],
  "tools/list": PAGE,
  "prompts/list": PAGE,
  "resources/list": PAGE,
  "resources/templates/list": PAGE,
  "resources/read": URI,
  "resources/subscribe": URI,
  "resources/unsubscribe": URI,
  "prompts/get": [isSpecType.GetPromptRequestParams, 'a "name", and its "arguments" as strings in an object'],
  "completion/complete": [
    isSpecType.CompleteRequestParams,
    'a "ref" to a prompt or a resource, and an "argument" with a name and a value',
  ],
  "logging/setLevel": [isSpecType.SetLevelRequestParams, 'a "level" such as "debug", "info", "warning" or "error"'],
};

/** The SDK refuses bad params with its validator's whole report. This says what the method needs instead. */
export function explainBadParams(server: Server): void {
  for (const [method, [isValid, words]] of Object.entries(NEEDS)) {
    server.use(method, async (request, context, next) => {
      try {
        return await next(request, context);
      } catch (error) {
        const isRefusal = error instanceof ProtocolError && error.code === RPC_CODES.invalidParams;
        if (!isRefusal || isValid(request.params ?? {})) throw error;
        throw new ProtocolError(RPC_CODES.invalidParams, `${method} needs ${words}.`);
      }
    });
  }
}
