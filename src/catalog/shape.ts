import { isObject, type JsonObject } from "../base/json.js";
import { parseSchema, takes, type Variant, variantsOf } from "./variants.js";

/** What a JSON Schema says about a value, with all of its variants taken together. */
export interface Shape {
  choices: unknown[];
  properties: Map<string, unknown>;
  /** The schema of members that `properties` does not name. */
  others: unknown;
  /** The members that every variant requires. */
  required: string[];
  description: string | undefined;
  default: unknown;
}

/** With `object`, only the variants that its members select count. */
export function shapeOf(schema: unknown, root: unknown, object?: JsonObject): Shape {
  const parsed = parseSchema(schema, root);
  const objects = parsed.variants.filter(({ type }) => type === undefined || type === "object");
  const selected = object && objects.length > 1 ? selectedBy(object, objects, root) : [];
  const variants = selected.length > 0 ? selected : objects;
  const [first, ...rest] = variants;
  return {
    get choices() {
      return parsed.variants.flatMap(({ choices }) => [...(choices?.values() ?? [])]);
    },
    get properties() {
      return first && rest.length === 0 ? first.properties : propertiesOf(variants);
    },
    others: anyOf(variants.map(({ others }) => others).filter(isObject)),
    get required() {
      const lists = rest.map(({ required }) => new Set(required));
      return (first?.required ?? []).filter((key) => lists.every((list) => list.has(key)));
    },
    description: parsed.description,
    default: parsed.default,
  };
}

/** The schema of an array's item at this place. */
export function itemOf(variants: Variant[], at: number): unknown {
  const arrays = variants.filter(({ type }) => type === undefined || type === "array");
  return anyOf(arrays.map(({ leadingItems, items }) => leadingItems[at] ?? items ?? true));
}

/** The variants whose tags, such as `"kind": {"const": "cat"}`, agree with the object. A tag may still be text. */
export function selectedBy(object: JsonObject, variants: Variant[], root: unknown): Variant[] {
  const agrees = (member: unknown, value: unknown) =>
    variantsOf(member, root).some(
      (tag) =>
        !tag.choices || takes(tag, value) || (typeof value === "string" && tag.type !== "string" && spells(tag, value)),
    );
  const members = Object.entries(object);
  return variants.filter(({ properties }) => members.every(([key, value]) => agrees(properties.get(key), value)));
}

function spells({ choices }: Variant, text: string): boolean {
  return [...(choices?.values() ?? [])].some((choice) => !isObject(choice) && String(choice) === text);
}

function propertiesOf(variants: Variant[]): Map<string, unknown> {
  const members = new Map<string, unknown[]>();
  for (const properties of new Set(variants.map((variant) => variant.properties))) {
    for (const [key, member] of properties) {
      if (!members.get(key)?.push(member)) members.set(key, [member]);
    }
  }
  return new Map([...members].map(([key, schemas]) => [key, anyOf(schemas)]));
}

function anyOf(schemas: unknown[]): unknown {
  return schemas.length > 1 ? { anyOf: schemas } : schemas[0];
}
