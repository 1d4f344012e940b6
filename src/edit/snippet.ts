import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { asText } from "../base/words.js";
import { hostByContent } from "../config/dialects/detect.js";
import { readOpenCode } from "../config/dialects/opencode.js";
import { looksLikeEntry, readOpenFiles } from "../config/dialects/read.js";
import { type Document, parseDocument } from "../config/document.js";
import { hostNamed } from "../config/hosts.js";
import { mergeServers } from "../config/merge.js";
import type { Layer, Problem, ServerEntry } from "../config/model.js";

const SOURCE = "the snippet";
const WRAPPERS = ["mcp", "mcpServers", "servers", "context_servers"];

export function isSnippet(word: string): boolean {
  return /^\s*(\{(?!(?:env|file|project|cmd|keychain):\S)|"[^"]*"\s*:|```|\[mcp_servers)/.test(word);
}

/** The servers in text from a README: a whole config in any host's format, some named entries, or one bare entry. */
export async function readSnippet(
  pasted: string,
  name: string | undefined,
  host: string | undefined,
  places: Places,
): Promise<{ servers: ServerEntry[]; problems: Problem[] }> {
  const text = pasted.trim().replace(/^```\w*|```$/g, "");
  const isToml = /^\s*\[mcp_servers\b/m.test(text);
  const parsed = isToml
    ? (await import("../config/toml.js")).parseToml(text)
    : parseDocument(/^\s*"/.test(text) ? `{${text}\n}` : text.replace(/,\s*$/, ""));
  if (!("value" in parsed)) throw new HostError("usage", `Line ${parsed.line} of the snippet: ${parsed.message}`);
  const document = isToml ? parsed : wrapped(parsed, name);

  const usesOurPlaceholders = /(?<!\$)[{<](env|file|project):/.test(text) && !text.includes("${");
  const isOurs = usesOurPlaceholders && !("servers" in document.value || "context_servers" in document.value);
  const id = isToml ? "codex" : (host ?? (isOurs ? undefined : hostByContent(document.value)));
  const layers: Layer[] =
    id === undefined
      ? [readOpenCode(document, SOURCE, "local")]
      : readOpenFiles(id, await hostNamed(id).dialect(), [{ path: SOURCE, scope: "local", document }], places);
  const { servers, problems } = mergeServers(layers);
  return { servers, problems: [...layers.flatMap((layer) => layer.problems), ...problems] };
}

function wrapped(document: Document, name: string | undefined): Document {
  const { value } = document;
  const isBare = looksLikeEntry(value);
  if (!isBare && WRAPPERS.some((key) => isObject(value[key]))) return document;
  if (isBare && name === undefined)
    throw new HostError("usage", "The snippet does not name its server.", { hint: "Run: mcp add NAME 'SNIPPET'" });
  const entries: JsonObject = isBare ? { [name ?? ""]: value } : value;
  const isOurs = Object.values(entries).some((entry) => isObject(entry) && /^(local|remote)$/.test(asText(entry.type)));
  return {
    value: { [isOurs ? "mcp" : "mcpServers"]: entries },
    lineOf: (path) => document.lineOf(path.slice(isBare ? 2 : 1)),
    duplicates: [],
  };
}
