import { basename } from "node:path";
import type { Places } from "../../base/places.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import { skimFile } from "../excerpt.js";
import { asNumbers } from "../spelling.js";
import { applySettings } from "./claude-settings.js";
import type { Dialect } from "./dialect.js";
import { spaceSeparated } from "./draft.js";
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
    projectPaths(places)
      .filter((project) => basename(path) === ".claude.json" && valueAt(document.value, project))
      .map((project) => ({ path: [...project, "mcpServers"], scope: "local" })),

  variable: (body, { file, places }) =>
    /^CLAUDE_PROJECT_DIR(:-|$)/.test(body)
      ? folderText(file.folder ?? places.project, places.project)
      : shellVariable(body),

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

  finish: (sections, places) => applySettings(sections, projectPaths(places)),
  launcher: () => ({ type: "stdio" }),
};

/** Where ~/.claude.json may keep this project. On Windows its keys have either kind of slash. */
function projectPaths({ project, cwd }: Places): string[][] {
  const spellings = [project, cwd].flatMap((folder) => [folder, folder.replaceAll("\\", "/")]);
  return [...new Set(spellings)].map((folder) => ["projects", folder]);
}
