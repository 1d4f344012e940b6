import { basename } from "node:path";
import type { Places } from "../../base/places.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import { skimFile } from "../excerpt.js";
import { asLiteral } from "../placeholders.js";
import { asNumbers } from "../spelling.js";
import { projectFolders } from "./claude-files.js";
import { applySettings } from "./claude-settings.js";
import type { Dialect } from "./dialect.js";
import { type Draft, spaceSeparated } from "./draft.js";
import { folderText, shellVariable } from "./variables.js";

const SHORTEST_TIMEOUT_MS = 1000;
const PROJECT_KEYS = ["mcpServers", "disabledMcpServers", "disabledMcpjsonServers"];

export const claudeCode: Dialect = {
  root: "mcpServers",

  // ~/.claude.json also holds the history of every project, and grows to many megabytes.
  skim({ path }, places, excerpts) {
    if (basename(path) !== ".claude.json") return undefined;
    const ours = projectPaths(places).flatMap((project) => PROJECT_KEYS.map((key) => [...project, key]));
    return skimFile(path, [["mcpServers"], ...ours], excerpts);
  },

  moreSections: ({ path, document }, places) =>
    (basename(path) === ".claude.json" ? projectPaths(places) : [])
      .filter((project) => valueAt(document.value, project))
      .map((project) => ({ path: [...project, "mcpServers"], scope: "local" })),

  variable(body, draft, path) {
    const { file, places } = draft;
    if (/^CLAUDE_PROJECT_DIR(:-|$)/.test(body)) return folderText(file.folder ?? places.project, places.project);
    return pluginVariable(body, draft, path) ?? shellVariable(body);
  },

  adapt(draft) {
    const timeout = asNumbers(draft.fields.timeout);
    if (typeof timeout === "number" && timeout < SHORTEST_TIMEOUT_MS) {
      draft.take("timeout");
      draft.note(["timeout"], '"timeout" is in milliseconds, and one under 1,000 is ignored.');
    } else if (typeof timeout === "number") draft.move("timeout", "timeout.execution");
    draft.move("oauth.scopes", "oauth.scope", spaceSeparated);
    // A client that was registered for Claude Code knows only this address.
    if (valueAt(draft.fields, ["oauth", "redirectUri"]) === undefined)
      draft.move("oauth.callbackPort", "oauth.redirectUri", (port) => `http://localhost:${asText(port)}/callback`);
  },

  finish: (sections, places) => applySettings(sections, projectPaths(places), places),
};

/** Where ~/.claude.json may keep this project. */
function projectPaths(places: Places): string[][] {
  return projectFolders(places).map((folder) => ["projects", folder]);
}

/** One of a plugin's folders, or one of its options. */
function pluginVariable(body: string, draft: Draft, path: string[]): string | undefined {
  const { plugin } = draft.file;
  if (!plugin) return undefined;
  const option = /^user_config\.(.+)/.exec(body)?.[1];
  const value = option ? valueAt(plugin.options, [option]) : valueAt(plugin.variables, body.split(":-", 1));
  if (option && value === undefined)
    draft.fail(path, `the plugin's option "${option}" is not set, or is a secret that only Claude Code can read.`);
  return value === undefined ? undefined : asLiteral(asText(value));
}
