import { existsSync, readdirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { messageOf } from "../base/errors.js";
import { readConfigText } from "../base/files.js";
import { isObject } from "../base/json.js";
import { readAgent } from "./dialects/opencode.js";
import { withPlainIndents } from "./document.js";
import { emptyLayer, emptyRules, failedLayer, type JsonPath, type Layer, type Scope } from "./model.js";
import type { Readings } from "./readings.js";

export const AGENT_FOLDERS = ["agent", "agents", "mode", "modes"];
const OPENING = /^\s*---(?:ya?ml)?[ \t]*\n/;
/** With a comment or a heading above it, front matter would pass for the prompt. */
const LATE_RULES =
  /^(?:\s*(?:<!--[^>]*-->|#.*\n))+\s*---[ \t]*\n(?:(?:[\w-]+:| ).*\n)*?(?:permissions?|tools):.*\n(?:(?:[\w-]+:| ).*\n)*---/;
const FRONT_MATTER = /^\s*---(?:ya?ml)?[ \t]*\n([\s\S]*?)^---[ \t]*$/m;
/** OpenCode tolerates `description: Use when: …`, which YAML does not. */
const UNQUOTED_COLON = /^([\w-]+): +([^\s"'|>[{#&].*: .*)$/gm;
/** Nor does YAML take `description: [beta] reviews`. */
const ODD_DESCRIPTION = /^(description): +([[{@`*&%!].*\S.*)$/gm;

/** One layer for each Markdown agent under a folder such as `.opencode/agents`. */
export async function readAgentFiles(folder: string, scope: Scope, readings: Readings): Promise<Layer[]> {
  const given = [...readings.byPath.keys()].filter((path) => path.startsWith(folder + sep));
  const exists = existsSync(folder);
  if (!exists && given.length === 0) return [];
  const failed = (file: string, error: unknown): Layer =>
    failedLayer(file, scope, { line: 1, message: messageOf(error) });
  try {
    const found =
      readings.of(folder, () => (exists ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [])) ?? [];
    // What has a reading is watched, and a file that is added to a subfolder changes only that subfolder.
    for (const name of found) if (!name.endsWith(".md")) readings.of(join(folder, name), () => undefined);
    const names = [...new Set([...found, ...given.map((path) => relative(folder, path))])].filter((name) =>
      name.endsWith(".md"),
    );
    const read = async (name: string) => {
      const file = join(folder, name);
      const agent = name.slice(0, -3).replaceAll(sep, "/");
      let text: string | undefined;
      try {
        text = readings.of(file, () => readConfigText(file));
        return text === undefined ? [] : limitFault(await readAgentFile(file, text, agent, scope), agent, text);
      } catch (error) {
        return limitFault(failed(file, error), agent, text);
      }
    };
    return (await Promise.all(names.sort().map(read))).flat();
  } catch (error) {
    return [failed(folder, error)];
  }
}

/** An agent's file holds only that agent's rules, so a fault in it costs only that agent. */
function limitFault(layer: Layer, nameOfFile: string, text = ""): Layer {
  const { file, scope, problems } = layer;
  const first = problems.find(({ severity }) => severity === "fatal");
  if (!first) return layer;
  const name = layer.agents[0]?.name ?? /^name: *["']?([\w./-]+)["']?\s*$/m.exec(text)?.[1] ?? nameOfFile;
  const fault = { file, scope, line: first.line, message: first.message };
  return {
    ...emptyLayer(file, scope),
    agents: [{ name, rules: emptyRules(), fault }],
    problems: problems.map((problem) => (problem.severity === "fatal" ? { ...problem, severity: "skipped" } : problem)),
  };
}

async function readAgentFile(file: string, written: string, name: string, scope: Scope): Promise<Layer> {
  const layer = emptyLayer(file, scope);
  const text = withPlainIndents(written).replace(/\r\n?/g, "\n");
  if (LATE_RULES.test(text)) throw new Error("The front matter must begin the file. Move what is above it below it.");
  const hasFrontMatter = OPENING.test(text);
  const match = hasFrontMatter ? FRONT_MATTER.exec(text) : null;
  if (hasFrontMatter && !match) throw new Error("The front matter has no closing --- line.");
  const linesAbove = text.slice(0, text.indexOf("---")).split("\n").length;

  const { LineCounter, isNode, parseDocument } = await import("yaml");
  const lineCounter = new LineCounter();
  const quoted = (_: string, key: string, value: string) => `${key}: ${JSON.stringify(value)}`;
  const source = (match?.[1] ?? "").replace(UNQUOTED_COLON, quoted).replace(ODD_DESCRIPTION, quoted);
  const document = parseDocument(source, { lineCounter, prettyErrors: false, logLevel: "error" });
  const lineAt = (offset: number) => lineCounter.linePos(offset).line + linesAbove;
  const lineOf = (path: JsonPath) => {
    const node = document.getIn(path, true);
    return isNode(node) && node.range ? lineAt(node.range[0]) : 1;
  };

  const [error] = document.errors;
  if (error) {
    const message = `The front matter is not valid YAML: ${error.message}. A key that starts with * needs quotes.`;
    layer.problems.push({ file, line: lineAt(error.pos[0]), message, severity: "fatal" });
    return layer;
  }
  const parsed: unknown = document.toJS();
  if (parsed != null && !isObject(parsed)) throw new Error("The front matter must be key: value lines.");
  const fields = { ...(isObject(parsed) ? parsed : {}), prompt: text.slice(match?.[0].length ?? 0).trim() };
  const ownName = isObject(parsed) && typeof parsed.name === "string" ? parsed.name : name;
  layer.agents.push(readAgent(ownName, fields, lineOf, layer));
  return layer;
}
