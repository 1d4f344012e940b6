import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import { type ParsedSchema, parseSchema, takes, type Variant, variantsOf } from "./variants.js";

/** What a JSON Schema says about a value, with all of its variants taken together. Each part is worked out on use. */
export class Shape {
  constructor(
    private readonly parsed: ParsedSchema,
    private readonly objects: Variant[],
  ) {}

  get description(): string | undefined {
    return this.parsed.description;
  }

  get default(): unknown {
    return this.parsed.default;
  }

  get choices(): unknown[] {
    return this.parsed.variants.flatMap(({ choices }) => [...(choices?.values() ?? [])]);
  }

  get properties(): Map<string, unknown> {
    const [first, second] = this.objects;
    return first && !second ? first.properties : propertiesOf(this.objects);
  }

  /** The schema of members that `properties` does not name. */
  get others(): unknown {
    return anyOf(this.objects.map(({ others }) => others).filter(isObject));
  }

  /** The members that every variant requires. */
  get required(): string[] {
    if (this.objects.length === 1) return this.objects[0]?.required ?? [];
    const lists = this.objects.slice(1).map(({ required }) => new Set(required));
    return (this.objects[0]?.required ?? []).filter((key) => lists.every((list) => list.has(key)));
  }
}

/** With `object`, only the variants that its members select count. */
export function shapeOf(schema: unknown, root: unknown, object?: JsonObject): Shape {
  const parsed = parseSchema(schema, root);
  const objects = parsed.variants.filter(({ type }) => type === undefined || type === "object");
  const selected = object && objects.length > 1 ? selectedBy(object, objects, root) : [];
  return new Shape(parsed, selected.length > 0 ? selected : objects);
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
  return [...(choices?.values() ?? [])].some((choice) => !isObject(choice) && asText(choice) === text);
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
