import { isObject } from "../base/json.js";

const HOLDS_SCHEMAS = [
  ...["items", "prefixItems", "additionalProperties"],
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else"],
];
const HOLDS_NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

/** The schema and all that stands where a schema belongs within it, each with its path. */
export function* subschemas(schema: unknown, path: string[] = []): Generator<{ schema: unknown; path: string[] }> {
  yield { schema, path };
  if (!isObject(schema)) return;
  for (const keyword of HOLDS_NAMED_SCHEMAS) {
    const named = schema[keyword];
    for (const [name, inner] of Object.entries(isObject(named) ? named : {}))
      yield* subschemas(inner, [...path, keyword, name]);
  }
  for (const keyword of HOLDS_SCHEMAS) {
    const held = schema[keyword];
    if (Array.isArray(held))
      for (const [at, inner] of held.entries()) yield* subschemas(inner, [...path, keyword, `${at}`]);
    else if (held != null) yield* subschemas(held, [...path, keyword]);
  }
}
