import type { Tool } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { fingerprint, isObject, type JsonObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { signatureOf } from "../catalog/signature.js";
import type { CustomTool } from "./definition.js";
import { evaluateModule, type Log } from "./evaluate.js";
import type { ToolFile } from "./files.js";
import zod from "./zod.cjs";

/** Runs a tool or plugin file, and gives the tools that it defines. */
export async function loadToolFile(
  file: ToolFile,
  code: Map<string, string>,
  places: Places,
  log: Log,
): Promise<CustomTool[]> {
  const exported = await evaluateModule(file.path, code, places, log);
  const exports = isObject(exported) && !("execute" in exported) ? exported : { default: exported };
  const identity = fingerprint([...code]);
  const named =
    file.stem === undefined
      ? await pluginTools(exports, places)
      : Object.entries(exports).map(([name, value]) => [
          name === "default" ? file.stem : `${file.stem}_${name}`,
          value,
        ]);
  return named.flatMap(([name, value]) => customTool(String(name), value, identity) ?? []);
}

async function pluginTools(exports: JsonObject, { cwd, project }: Places): Promise<[string, unknown][]> {
  const tools: [string, unknown][] = [];
  for (const plugin of new Set(Object.values(exports))) {
    const hooks: unknown = typeof plugin === "function" && (await plugin({ directory: cwd, worktree: project }));
    if (isObject(hooks) && isObject(hooks.tool)) tools.push(...Object.entries(hooks.tool));
  }
  return tools;
}

function customTool(name: string, value: unknown, identity: string): CustomTool | undefined {
  if (!isObject(value) || typeof value.description !== "string" || !("args" in value)) return undefined;
  const { description, execute } = value;
  if (typeof execute !== "function") return undefined;
  const { inputSchema, parser } = readArgs(name, value.args ?? {});
  const definition = { name, description, inputSchema };
  return {
    definition,
    identity,
    async run(args, context) {
      const parsed = await parser?.safeParseAsync(args);
      if (!parsed?.error) return execute.call(value, parsed?.data ?? args, context);
      throw new HostError("invalid_arguments", `Invalid arguments for ${name}: ${zod.prettifyError(parsed.error)}`, {
        hint: `Expected: ${signatureOf(name, definition)}`,
      });
    },
  };
}

function readArgs(name: string, args: unknown): { inputSchema: Tool["inputSchema"]; parser?: zod.ZodType } {
  const members = isObject(args) ? Object.values(args) : [args];
  const isZod = (member: unknown) => isObject(member) && "_zod" in member;
  if (members.every((member) => isObject(member) && !("_def" in member) && !isZod(member)))
    return { inputSchema: JSON.parse(JSON.stringify({ type: "object", properties: args })) };
  if (!isZod(args) && !members.every(isZod))
    throw new Error(`the "args" of ${name} must map names to Zod 4 schemas, or to JSON Schema fragments`);
  const parser = isZod(args) ? (args as zod.ZodType) : zod.object(args as zod.ZodRawShape);
  const { $schema: _, ...schema } = zod.toJSONSchema(parser, {
    io: "input",
    unrepresentable: "any",
    // Another copy of Zod may keep descriptions in a registry of its own.
    override: ({ zodSchema, jsonSchema }) => {
      jsonSchema.description ??= (zodSchema as { description?: string }).description;
    },
  });
  return { inputSchema: JSON.parse(JSON.stringify({ ...schema, type: "object" })), parser };
}
