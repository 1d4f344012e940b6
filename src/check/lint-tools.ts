import { isObject, mapStrings } from "../base/json.js";
import { follow } from "../catalog/variants.js";
import { hasHiddenCharacters } from "../output/visible.js";
import type { ListedServer } from "../routing/catalog.js";
import type { Check } from "./result.js";

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
const HOLDS_SCHEMAS = [
  "items",
  "prefixItems",
  "additionalProperties",
  "anyOf",
  "oneOf",
  "allOf",
  "not",
  "if",
  "then",
  "else",
];
const HOLDS_NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

export function toolWarnings({ entry, list }: ListedServer): Check[] {
  const warn = (name: string, message: string): Check => ({
    server: entry.name,
    name,
    outcome: "warn",
    message,
    at: entry.origin,
  });
  const warnings = list.warnings.map((message) => warn("listing", message));
  if (list.tools.length === 0) warnings.push(warn("listing", "It lists no tools."));
  if (hides(list.instructions))
    warnings.push(warn("invisible characters", "Its instructions hold characters that a person cannot see."));
  for (const tool of list.tools) {
    const fault =
      schemaFault(tool.inputSchema, tool.inputSchema) ?? schemaFault(tool.outputSchema ?? {}, tool.outputSchema);
    if (fault) warnings.push(warn("schema", `The tool "${tool.name}" has an invalid schema: ${fault}.`));
    if (hides(tool))
      warnings.push(warn("invisible characters", `The tool "${tool.name}" holds characters that a person cannot see.`));
  }
  return warnings;
}

/** Joiners are at home in emoji and some scripts, but between ASCII letters, or in a run, they only hide things. */
function hides(value: unknown): boolean {
  let isHiding = false;
  mapStrings(value, (text) => {
    isHiding ||= hasHiddenCharacters(text) || /[ -~]\p{Join_Control}|\p{Default_Ignorable_Code_Point}{3}/u.test(text);
    return text;
  });
  return isHiding;
}

/** The mistakes for which model providers refuse a tool. */
function schemaFault(schema: unknown, root: unknown): string | undefined {
  if (typeof schema === "boolean") return undefined;
  if (!isObject(schema)) return `${JSON.stringify(schema)} stands where a schema belongs`;
  const { type = [], $ref, required = [], enum: choices = [] } = schema;
  const unknownType = [type].flat().find((name) => !TYPES.some((known) => known === name));
  if (unknownType !== undefined) return `${JSON.stringify(unknownType)} is not a type`;
  if (typeof $ref === "string" && !/^#\w/.test($ref) && follow($ref, root) === undefined)
    return `$ref "${$ref}" leads nowhere`;
  if (!Array.isArray(required) || !Array.isArray(choices)) return '"required" and "enum" must be lists';
  const named = HOLDS_NAMED_SCHEMAS.map((keyword) => schema[keyword]).flatMap((map) =>
    isObject(map) ? Object.values(map) : [],
  );
  for (const inner of [...named, ...HOLDS_SCHEMAS.flatMap((keyword) => schema[keyword] ?? [])]) {
    const fault = schemaFault(inner, root);
    if (fault) return fault;
  }
  return undefined;
}
