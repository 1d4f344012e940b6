import type { Tool } from "@modelcontextprotocol/client";
import { isDeeperThan, isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { asText } from "../base/words.js";

export interface ToolList {
  tools: Tool[];
  /** One for each tool that was left out or mended. */
  warnings: string[];
}

/** Checks each listed tool alone, so that a bad one costs only itself. */
export function readTools(items: unknown[], { mirrorsHeaders }: { mirrorsHeaders: boolean }): ToolList {
  const byName = new Map<string, Tool>();
  const warnings: string[] = [];
  for (const item of items) {
    if (!isObject(item) || typeof item.name !== "string" || item.name === "") {
      warnings.push("A tool with no name was left out.");
      continue;
    }
    const { name, inputSchema } = item;
    const fault = faultOf(item) ?? (mirrorsHeaders ? headerFault(inputSchema) : undefined);
    if (fault) warnings.push(`The tool "${name}" was left out: ${fault}.`);
    else if (!byName.has(name)) byName.set(name, mended(item));
  }
  return { tools: [...byName.values()], warnings };
}

/** What a caller of these tools has to spell: their names, their arguments and those arguments' choices. */
export function namesIn(tools: Tool[]): string[] {
  return tools.flatMap(({ name, inputSchema: { properties = {} } }) => [
    name,
    ...Object.keys(properties),
    ...Object.values(properties).flatMap((member) =>
      isObject(member) && Array.isArray(member.enum) ? member.enum.map(asText) : [],
    ),
  ]);
}

function faultOf(tool: JsonObject): string | undefined {
  const schema = tool.inputSchema ?? {};
  if (isDeeperThan(tool, LIMITS.schemaDepth))
    return `its schema is deeper than the limit of ${LIMITS.schemaDepth} levels`;
  if (!isObject(schema) || ![schema.type ?? "object"].flat().includes("object"))
    return "its input schema does not describe an object";
  if (schema.properties != null && !isObject(schema.properties))
    return 'its input schema\'s "properties" is not an object';
  return undefined;
}

/** Strict clients refuse a whole list over a null field or a schema with no type. */
function mended(tool: JsonObject): Tool {
  const withoutNulls = (object: JsonObject) =>
    Object.fromEntries(Object.entries(object).filter(([, value]) => value !== null));
  const { description, title, annotations, outputSchema, inputSchema } = tool;
  const schema = withoutNulls(isObject(inputSchema) ? inputSchema : {});
  if (!Array.isArray(schema.required)) delete schema.required;
  return withoutNulls({
    ...tool,
    title: typeof title === "string" ? title : null,
    description: typeof description === "string" ? description : null,
    inputSchema: { ...schema, type: "object" },
    outputSchema: isObject(outputSchema) ? outputSchema : null,
    annotations: isObject(annotations) ? annotations : null,
  }) as Tool;
}

/** Protocol 2026-07-28 lets a plain argument be copied into an HTTP header, and has clients drop a tool that misuses that. */
function headerFault(root: unknown): string | undefined {
  const taken = new Set<string>();
  const isValid = (schema: unknown, isProperty: boolean, isReachable: boolean): boolean => {
    if (Array.isArray(schema)) return schema.every((item) => isValid(item, false, false));
    if (!isObject(schema)) return true;
    const {
      "x-mcp-header": header,
      properties,
      default: _default,
      const: _const,
      enum: _enum,
      examples: _examples,
      ...rest
    } = schema;
    if (header !== undefined) {
      const isToken =
        typeof header === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(header) && !taken.has(header.toLowerCase());
      if (!isToken || !isProperty || !["string", "integer", "boolean"].some((type) => type === schema.type))
        return false;
      taken.add(header.toLowerCase());
    }
    const members = Object.values(isObject(properties) ? properties : {});
    return (
      members.every((member) => isValid(member, isReachable, isReachable)) && isValid(Object.values(rest), false, false)
    );
  };
  return isValid(root, false, true) ? undefined : 'its "x-mcp-header" is not valid';
}
