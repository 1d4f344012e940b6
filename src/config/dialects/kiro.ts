import { adaptAmazonEntry } from "./amazon-q.js";
import type { Dialect } from "./dialect.js";
import { prefixedVariable, shellVariable } from "./variables.js";

export const kiro: Dialect = {
  root: "mcpServers",
  variable: (body) => prefixedVariable(body) ?? shellVariable(body),
  adapt(draft) {
    adaptAmazonEntry(draft);
    draft.move("disabledTools", "excludeTools");
  },
};
