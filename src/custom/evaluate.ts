import { Console } from "node:console";
import { join } from "node:path";
import { Writable } from "node:stream";
import { createJiti } from "jiti";
import { makePrivateFolder } from "../base/files.js";
import type { JsonObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { relativeImports } from "./files.js";
import zod from "./zod.cjs";

const LOG_MODULE = "mcpmoor-tool-log";

export type Log = ((text: string) => void) | undefined;

/**
 * Runs a file and the files that it imports by a relative path, all from the text in `code`. Node's own loader would
 * read them again, after their approval, and keep them for the life of the process.
 */
export async function evaluateModule(
  entry: string,
  code: Map<string, string>,
  { data }: Places,
  log: Log,
): Promise<unknown> {
  const cache = join(data, "compiled-tools");
  const fsCache = await makePrivateFolder(cache).then(
    () => cache,
    () => false,
  );
  const plugin = { tool: Object.assign((definition: unknown) => definition, { schema: zod.z }) };
  const provided = {
    "@opencode-ai/plugin": plugin,
    "@opencode-ai/plugin/tool": plugin,
    [LOG_MODULE]: { console: consoleOver(log) },
    ...(!createJiti(entry, { fsCache }).esmResolve("zod", { try: true }) && { zod }),
  };
  const modules = new Map<string, unknown>();

  const run = (filename: string, importers: string[], isAsync: boolean): unknown => {
    const source = code.get(filename) ?? "";
    if (filename.endsWith(".json")) return JSON.parse(source);
    const virtualModules: JsonObject = { ...provided };
    const chain = [...importers, filename];
    for (const { specifier, candidates, isRequire } of relativeImports(filename, source)) {
      const target = candidates.find((candidate) => code.has(candidate));
      // A cycle is left to jiti, which can hand out a module that is not finished.
      if (target === undefined || chain.includes(target)) continue;
      const get = () => {
        if (!modules.has(target)) modules.set(target, run(target, chain, isAsync && !isRequire));
        return modules.get(target);
      };
      Object.defineProperty(virtualModules, specifier, { get, enumerable: true, configurable: true });
    }
    const jiti = createJiti(filename, { fsCache, moduleCache: false, virtualModules });
    return jiti.evalModule(log ? withOwnConsole(source) : source, { filename, async: isAsync, forceTranspile: true });
  };
  return run(entry, [], true);
}

/** stdout carries results, so a tool's logging must go elsewhere. Imports are hoisted, and line numbers stay. */
function withOwnConsole(source: string): string {
  const logs = /\bconsole\./.test(source) && !/\b(import|const|let|var)[\s{]+console\b/.test(source);
  return logs ? `${source}\nimport { console } from "${LOG_MODULE}";` : source;
}

function consoleOver(log: Log): Console {
  const write = (chunk: Buffer, _encoding: string, done: () => void) => {
    log?.(chunk.toString());
    done();
  };
  return new Console(new Writable({ write }));
}
