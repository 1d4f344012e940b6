import { isObject, mapStrings } from "../base/json.js";
import { follow, TYPES } from "../catalog/variants.js";
import type { Origin } from "../config/model.js";
import { hasHiddenCharacters } from "../output/visible.js";
import { type HostTool, isOffered, type ListedServer } from "../routing/catalog.js";
import { refusalsOf } from "./model-apis.js";
import type { Check } from "./result.js";
import { subschemas } from "./subschemas.js";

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
    const fault = schemaFault(tool.inputSchema) ?? schemaFault(tool.outputSchema ?? {});
    if (fault) warnings.push(warn("schema", `The tool "${tool.name}" has an invalid schema: ${fault}.`));
    if (hides(tool))
      warnings.push(warn("invisible characters", `The tool "${tool.name}" holds characters that a person cannot see.`));
  }
  return warnings;
}

/** A hidden tool reaches no model, so denying one ends its warnings. */
export function modelApiWarnings(tools: HostTool[], at?: Origin): Check[] {
  return tools.filter(isOffered).flatMap((tool) =>
    refusalsOf(tool).map(
      ({ name, fault, refusedBy }): Check => ({
        server: tool.server,
        name,
        outcome: "warn",
        message: `The tool "${tool.name}" has ${fault}. A request that offers it is refused by ${refusedBy}.`,
        hint: `To hide the tool, add "${tool.id}": "deny" under "permission".`,
        at,
      }),
    ),
  );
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

function schemaFault(root: unknown): string | undefined {
  for (const { schema } of subschemas(root)) {
    const fault = ownFault(schema, root);
    if (fault) return fault;
  }
  return undefined;
}

function ownFault(schema: unknown, root: unknown): string | undefined {
  if (typeof schema === "boolean") return undefined;
  if (!isObject(schema)) return `${JSON.stringify(schema)} stands where a schema belongs`;
  const { type = [], $ref, required = [], enum: choices = [] } = schema;
  const unknownType = [type].flat().find((name) => !TYPES.includes(name));
  if (unknownType !== undefined) return `${JSON.stringify(unknownType)} is not a type`;
  if (typeof $ref === "string" && !/^#\w/.test($ref) && follow($ref, root) === undefined)
    return `$ref "${$ref}" leads nowhere`;
  if (!Array.isArray(required) || !Array.isArray(choices)) return '"required" and "enum" must be lists';
  return undefined;
}
