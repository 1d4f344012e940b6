import { matchesWildcard } from "../../base/wildcard.js";
import { asText } from "../../base/words.js";
import { isDefining } from "../model.js";
import { homePlaceholder } from "../placeholders.js";
import type { Dialect } from "./dialect.js";
import { type Draft, spaceSeparated } from "./draft.js";
import { prefixedVariable, shellVariable } from "./variables.js";

export const amazonQ: Dialect = {
  root: "mcpServers",
  hasBareVariables: true,
  variable(body, _draft, [field]) {
    if (field === "command") return shellVariable(body);
    return field === "env" || field === "headers" ? prefixedVariable(body) : undefined;
  },
  adapt(draft) {
    adaptAmazonEntry(draft);
    const { command } = draft.fields;
    if (typeof command === "string") draft.fields.command = command.replace(/^~(?=\/)/, homePlaceholder());
    keepListedTools(draft);
  },
};

/** What Amazon Q and Kiro, which grew out of it, have in common. */
export function adaptAmazonEntry(draft: Draft): void {
  // They write every field, also those of the other kind of server.
  for (const key of ["command", "url"]) if (draft.fields[key] === "") draft.take(key);
  if (!("url" in draft.fields)) draft.take("oauthScopes");
  if (draft.fields.timeout === 0) draft.take("timeout");
  draft.move("oauth.oauthScopes", "oauth.scope", spaceSeparated);
  draft.move("oauthScopes", "oauth.scope", spaceSeparated);
  draft.move("oauth.redirectUri", "oauth.redirectUri", (address) =>
    typeof address === "string" && !address.includes("://") ? `http://${address}` : address,
  );
}

/** An agent's file lists the tools that it may use, as `*`, `@SERVER` or `@SERVER/TOOL`. */
function keepListedTools(draft: Draft): void {
  const { tools } = draft.file.document.value;
  if (!Array.isArray(tools) || !isDefining(draft)) return;
  const listed = tools.flatMap((item) => {
    const [, server, tool = "*"] = /^@([^/]+)(?:\/(.+))?$/.exec(item === "*" ? "@*" : asText(item)) ?? [];
    return server && matchesWildcard(server, draft.name) ? tool : [];
  });
  if (!listed.includes("*")) draft.fields.includeTools = listed;
}
