import { readdirSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, parse, resolve } from "node:path";
import { asHostError, HostError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { type Places, resolvePath } from "../base/places.js";
import type { Layer } from "../config/model.js";
import { configFolders } from "../config/sources.js";

const TOOL_FOLDERS = ["tool", "tools"];
const TOOL_FILE = /^[^.].*(?<!\.d)\.[jt]s$/;
const CODE_FILE = /\.([cm]?[jt]sx?|json)$/;
const RELATIVE_IMPORT = /\b(from|import|require)[\s(]*["'`](\.\.?\/[^"'`\n]*)["'`]/g;
const ENDINGS = ["", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", "/index.js", "/index.ts"];

/** A file that defines tools. It is read once, so that the text that was approved is the text that runs. */
export class ToolFile {
  private read: Map<string, string> | HostError | undefined;

  constructor(
    readonly path: string,
    readonly isFromProject: boolean,
    /** What its ids begin with. A plugin has none, since it chooses its own. */
    readonly stem: string | undefined,
  ) {}

  /** Its text and that of the files it imports by a relative path, or why they cannot be read. */
  get code(): Map<string, string> | HostError {
    try {
      this.read ??= withImports(this.path);
    } catch (error) {
      this.read = asHostError(error);
    }
    return this.read;
  }
}

export interface ToolFiles {
  /** Lowest priority first. */
  files: ToolFile[];
  /** Where more could appear. */
  folders: string[];
}

export function findToolFiles(places: Places, layers: Layer[], readsFolders: boolean): ToolFiles {
  const { global, project, user } = configFolders(places);
  const folders = (readsFolders ? [global, ...project, ...user] : []).flatMap((parent) =>
    TOOL_FOLDERS.map((name) => ({ path: join(parent, name), isFromProject: project.includes(parent) })),
  );
  const tools = folders.flatMap(({ path, isFromProject }) =>
    namesIn(path)
      .filter((name) => TOOL_FILE.test(name))
      .map((name) => new ToolFile(join(path, name), isFromProject, parse(name).name)),
  );
  const plugins = layers
    .flatMap((layer) => layer.plugins)
    .map(({ path, origin: { file, scope } }) => {
      const base = scope === "local" || !isAbsolute(file) ? places.project : dirname(file);
      return new ToolFile(resolvePath(path, base, places.home), scope === "project", undefined);
    });
  return { files: [...tools, ...plugins], folders: folders.map(({ path }) => path) };
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** `candidates` are the files that a specifier could mean, the likeliest first. */
export function relativeImports(file: string, source: string) {
  return [...source.matchAll(RELATIVE_IMPORT)].map(([, keyword, specifier = ""]) => {
    const start = resolve(dirname(file), specifier);
    const candidates = [...ENDINGS.map((ending) => resolve(start + ending)), start.replace(/js$/, "ts")];
    return { specifier, candidates, isRequire: keyword === "require" };
  });
}

function withImports(path: string): Map<string, string> {
  const text = readText(path);
  if (text === undefined) {
    throw new HostError("config", `There is no file ${path}.`, {
      hint: '"plugin" takes paths of files, not packages.',
    });
  }
  const code = new Map([[path, text]]);
  // A Map's loop also visits what is added during it.
  for (const [file, source] of code) {
    const targets = relativeImports(file, source).flatMap(({ candidates }) => candidates);
    for (const target of targets.filter((candidate) => CODE_FILE.test(candidate) && isFile(candidate)))
      if (!code.has(target)) code.set(target, readText(target) ?? "");
  }
  return code;
}
