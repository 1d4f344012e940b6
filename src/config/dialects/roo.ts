import type { Dialect } from "./dialect.js";
import { fromSeconds } from "./draft.js";
import { editorVariable, prefixedVariable } from "./variables.js";

export const roo: Dialect = {
  root: "mcpServers",
  variable: (body, draft) => (body === "workspaceFolder" ? editorVariable(body, draft) : prefixedVariable(body)),
  adapt(draft) {
    draft.move("timeout", "timeout", fromSeconds);
    draft.move("disabledTools", "excludeTools");
  },
};
