import type { JsonObject } from "../base/json.js";
import { APPS_EXTENSION } from "../protocol/revisions.js";

/** What a server with many clients is told of them. It may offer Apps, whose own tools are kept from those with none. */
export const ANY_CLIENT: JsonObject = {
  elicitation: { form: {}, url: {} },
  extensions: { [APPS_EXTENSION]: { mimeTypes: ["text/html;profile=mcp-app"] } },
};
