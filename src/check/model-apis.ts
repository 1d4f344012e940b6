// Definitions that MCP allows, but for which a model's API refuses the agent's whole request.
import { isObject, type JsonObject } from "../base/json.js";
import { asText, shorten } from "../base/words.js";
import { type CatalogTool, sanitize } from "../catalog/ids.js";
import { subschemas } from "./subschemas.js";

const LONGEST_NAME = 64;
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;
const LONGEST_QUOTE = 100;

export interface ApiRefusal {
  name: string;
  /** Continues "The tool has". */
  fault: string;
  refusedBy: string;
}

interface SchemaRule extends Omit<ApiRefusal, "fault"> {
  /** Otherwise it holds at every depth. */
  isForTopLevel?: true;
  faultIn(schema: JsonObject): string | undefined | false;
}

const SCHEMA_RULES: SchemaRule[] = [
  {
    name: "top-level keyword",
    refusedBy: "Anthropic and OpenAI",
    isForTopLevel: true,
    faultIn: (schema) => atTopLevel(schema, ["oneOf", "anyOf", "allOf"]),
  },
  {
    name: "top-level keyword",
    refusedBy: "OpenAI",
    isForTopLevel: true,
    faultIn: (schema) => atTopLevel(schema, ["enum", "not"]),
  },
  {
    name: "argument name",
    refusedBy: "Anthropic",
    isForTopLevel: true,
    faultIn(schema) {
      const names = propertyNames(schema).filter((name) => !ARGUMENT_NAME.test(name));
      const listed = names.map(quoted).join(", ");
      return names.length > 0 && `argument names that are not 1 to 64 letters, digits, "_", "." or "-": ${listed}`;
    },
  },
  {
    name: "array items",
    refusedBy: "OpenAI and Gemini",
    faultIn: ({ type, items }) => [type].flat().includes("array") && items == null && 'an array with no "items"',
  },
  {
    name: "older draft",
    refusedBy: "Anthropic",
    faultIn(schema) {
      if (Array.isArray(schema.items)) return 'a list as "items", where JSON Schema 2020-12 has "prefixItems"';
      const bound = ["exclusiveMinimum", "exclusiveMaximum"].find((keyword) => typeof schema[keyword] === "boolean");
      return bound && `a boolean as "${bound}", where JSON Schema 2020-12 has a number`;
    },
  },
  {
    name: "required property",
    refusedBy: "Gemini",
    faultIn(schema) {
      const defined = new Set(propertyNames(schema));
      const missing = (Array.isArray(schema.required) ? schema.required : [])
        .map(asText)
        .find((name) => !defined.has(name));
      return missing !== undefined && `${quoted(missing)} in "required" but not in the "properties" beside it`;
    },
  },
  {
    name: "empty choice",
    refusedBy: "Gemini",
    faultIn: ({ enum: choices }) => Array.isArray(choices) && choices.includes("") && 'an empty string in "enum"',
  },
];

/** The first fault of each kind. A custom tool has no server that could be served alone. */
export function refusalsOf(tool: Omit<CatalogTool, "plainId"> & { custom?: unknown }): ApiRefusal[] {
  const schemas = [...subschemas(tool.definition.inputSchema)];
  const refusals = SCHEMA_RULES.flatMap(({ name, refusedBy, isForTopLevel, faultIn }): ApiRefusal[] => {
    for (const { schema, path } of isForTopLevel ? schemas.slice(0, 1) : schemas) {
      const fault = isObject(schema) && faultIn(schema);
      if (fault) return [{ name, refusedBy, fault: path.length > 0 ? `${fault}, at ${path.join(".")}` : fault }];
    }
    return [];
  });
  const names = [
    { how: "through mcp serve", full: `mcp__mcpmoor__${tool.id}` },
    ...(tool.custom ? [] : [{ how: "with its server alone", full: sanitize(`mcp__${tool.server}__${tool.name}`) }]),
  ].filter(({ full }) => full.length > LONGEST_NAME);
  if (names.length === 0) return refusals;
  const spelt = names.map(({ how, full }) => `${quoted(full)} (${full.length}) ${how}`).join(", and ");
  const fault = `a name of over ${LONGEST_NAME} characters under an agent's prefix: ${spelt}`;
  return [...refusals, { name: "name length", refusedBy: "Amazon Bedrock and OpenAI", fault }];
}

function atTopLevel(schema: JsonObject, keywords: string[]): string | undefined {
  const keyword = keywords.find((keyword) => keyword in schema);
  return keyword && `"${keyword}" at the top level of its input schema`;
}

function propertyNames({ properties }: JsonObject): string[] {
  return isObject(properties) ? Object.keys(properties) : [];
}

function quoted(text: string): string {
  return JSON.stringify(shorten(text, LONGEST_QUOTE));
}
