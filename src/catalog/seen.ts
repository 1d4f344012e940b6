import { join } from "node:path";
import type { Tool } from "@modelcontextprotocol/client";
import { parseExact, stringifyExact } from "../base/exact-json.js";
import { fingerprint, isObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";

export interface LastSeenServer {
  /** The command line or URL that this was learnt from. */
  target: string;
  /** Next time, a legacy server is not probed, and a modern one is given time to answer. */
  era?: "legacy" | "modern";
  tools: SeenTool[];
}

interface SeenTool {
  name: string;
  arguments: string[];
  /** The input schema as JSON text, which is quick to pass over at each start. Older files have none. */
  schema?: string;
  annotations?: Pick<NonNullable<Tool["annotations"]>, "readOnlyHint" | "destructiveHint">;
}

export function seenTool({ name, inputSchema, annotations }: Tool): SeenTool {
  return {
    name,
    arguments: Object.keys(inputSchema.properties ?? {}),
    schema: stringifyExact(inputSchema),
    annotations: annotations && {
      readOnlyHint: annotations.readOnlyHint,
      destructiveHint: annotations.destructiveHint,
    },
  };
}

/** As much of the tool as rules depend on. */
export function recalledTool({ name, arguments: names, schema, annotations }: SeenTool): Tool {
  const stored = typeof schema === "string" ? parseExact(schema) : undefined;
  const known = isObject(stored) ? stored : { properties: Object.fromEntries(names.map((key) => [key, {}])) };
  return { name, inputSchema: { ...known, type: "object" }, annotations };
}

/** What a server showed last time, for the next start, completion and `mcp permission`. No call is judged by it. */
export function seenFile(server: string, { projectData }: Places): StateFile<LastSeenServer> {
  return new StateFile(join(projectData, "seen", `${fingerprint(server)}.json`), {
    version: 1,
    parse: ({ target, era, tools }) =>
      typeof target === "string" && Array.isArray(tools)
        ? { target, era: era === "legacy" || era === "modern" ? era : undefined, tools }
        : undefined,
  });
}
