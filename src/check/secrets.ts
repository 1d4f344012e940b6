import { basename } from "node:path";
import { readConfigText } from "../base/files.js";
import { isObject } from "../base/json.js";
import { writtenSecrets } from "../config/display.js";
import { lineFinder, parseDocument } from "../config/document.js";
import { otherHosts } from "../config/hosts.js";
import { knownTokens, literalSecrets } from "../config/literal-secrets.js";
import type { EntryLayer, Layer } from "../config/model.js";
import { readHost } from "../config/other-hosts.js";
import { isReference } from "../config/secret-values.js";
import type { Snapshot } from "../host/snapshot.js";
import type { Redactor } from "../output/redact.js";
import type { Check } from "./result.js";

interface Finding {
  server?: string;
  line: number;
  /** Absent for a token that stands in no entry. */
  field?: string;
  variable?: string;
  value: string;
}

/** By its host's convention, such a file stays out of the repository. */
const PRIVATE_FILE = /\.local\.json$/;

/**
 * Literal secrets in the project files of every host, also in entries that are disabled or overridden, and how many
 * files were searched. The values are only ever masked.
 */
export async function secretChecks(
  snapshot: Snapshot,
  names: string[],
  redactor: Redactor,
): Promise<{ checks: Check[]; files: number }> {
  const layers = await projectLayers(snapshot);
  const checks = layers.flatMap(({ file, entries, pointers = [], problems }): Check[] => {
    const selected = [...entries, ...pointers].filter(({ name }) => names.length === 0 || names.includes(name));
    // What the scan lets pass is masked all the same, since the scan can be wrong.
    for (const { value } of selected.flatMap(({ fields }) => writtenSecrets(fields)))
      if (!isReference(value)) redactor.add(value);
    const inEntries = selected.flatMap(findingsIn);
    const findings = names.length === 0 ? [...inEntries, ...findingsAround(file, inEntries)] : inEntries;
    for (const { value } of findings) redactor.add(value);
    const isReported = snapshot.config.problems.some((problem) => problem.file === file);
    const faults = problems.filter(({ severity }) => !isReported && (severity === "skipped" || severity === "fatal"));
    return [
      ...findings.map((finding) => failure(file, finding)),
      ...faults.map(({ message, line }): Check => {
        const hint = "Until it can be read, not every secret in it is found.";
        return { name: "secret", outcome: "warn", message, hint, at: { file, line } };
      }),
    ];
  });
  return { checks, files: layers.length };
}

/** One layer for each file. Each is read alone, since a host may merge or drop entries across its files. */
async function projectLayers({ config, options, places }: Snapshot): Promise<Layer[]> {
  const loaded = config.layers.filter(({ scope }) => scope === "project");
  if (options.configFile !== undefined) return loaded;
  const theirs = await Promise.all(
    otherHosts().flatMap((host) =>
      host
        .files(places)
        .filter(({ scope, path, isReadOnly }) => scope === "project" && !isReadOnly && !PRIVATE_FILE.test(path))
        .map((file) => readHost({ ...host, files: () => [file] }, places)),
    ),
  );
  const byFile = new Map<string, Layer>();
  for (const layer of [...loaded.filter(({ host }) => !host), ...theirs.flat()])
    if (layer.scope === "project" && !byFile.has(layer.file)) byFile.set(layer.file, layer);
  return [...byFile.values()];
}

function findingsIn({ name: server, fields, lineOf }: EntryLayer): Finding[] {
  return literalSecrets(server, fields).map((secret) => ({ ...secret, server, line: lineOf(secret.path) }));
}

/** What no entry holds: Claude Code's `env` for all servers, and a known token in a comment or any other setting. */
function findingsAround(file: string, inEntries: Finding[]): Finding[] {
  const text = textOf(file);
  const document = parseDocument(text);
  const inEnv =
    "value" in document && isObject(document.value.env)
      ? literalSecrets("", { environment: document.value.env }).map(({ path: [, name = ""], value }) => ({
          field: `env.${name}`,
          line: document.lineOf(["env", name]),
          value,
        }))
      : [];
  const known = [...inEntries, ...inEnv];
  const lines = new Set(known.map(({ line }) => line));
  const values = new Set(known.flatMap(({ value }) => knownTokens(value).map((token) => token.value)));
  const lineAt = lineFinder(text);
  const tokens = knownTokens(text).map(({ value, offset }) => ({ value, line: lineAt(offset) }));
  return [...inEnv, ...tokens.filter(({ value, line }) => !lines.has(line) && !values.has(value))];
}

/** A file that cannot be read is reported as a problem of its layer. */
function textOf(file: string): string {
  try {
    return readConfigText(file) ?? "";
  } catch {
    return "";
  }
}

function failure(file: string, { server, line, field, variable }: Finding): Check {
  const message = `${field === undefined ? "This line" : `"${field}"`} holds a literal secret.`;
  const remedy = variable === undefined ? "Remove it" : `Write ${placeholderIn(file, variable)} in its place`;
  const hint = `${remedy}, and revoke the secret if it was ever committed.`;
  return { server, name: "secret", outcome: "fail", message, hint, at: { file, line } };
}

function placeholderIn(file: string, variable: string): string {
  if (file.endsWith(".toml")) return `the variable name ${variable} (env_vars or bearer_token_env_var)`;
  if (/[\\/]\.(?:kiro[\\/]settings|github)[\\/]mcp\.json$/.test(file)) return `\${${variable}}`;
  if ([".mcp.json", "settings.json"].includes(basename(file))) return `\${${variable}}`;
  return ["mcp.json", "default.json"].includes(basename(file)) ? `\${env:${variable}}` : `{env:${variable}}`;
}
