// Reads a JSON Schema as a list of variants: the branches of its unions, with `$ref` and `allOf` merged into each.
// What cannot be read, or is past a limit, is left out. So the variants may take more than the schema, never less.
import { isNumber, isWhole, numberKey } from "../base/decimal.js";
import { asNumber, isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";

export interface Variant {
  /** Undefined when any type will do. */
  type: string | undefined;
  /** The values of an `enum` or `const`, by their `valueKey`. */
  choices: Map<string, unknown> | undefined;
  properties: Map<string, unknown>;
  required: string[];
  /** The schema of members that `properties` does not name: `false` if there may be none. */
  others: unknown;
  /** The schemas of a tuple's places. */
  leadingItems: unknown[];
  /** The schema of the items after those. */
  items: unknown;
  /** Bounds, `format` and `pattern`, which are the server's to judge. */
  constraints: JsonObject;
}

export interface ParsedSchema {
  /** Empty when no value will do. */
  variants: Variant[];
  description?: string;
  default?: unknown;
  examples?: unknown[];
}

export const TYPES: unknown[] = ["string", "number", "integer", "boolean", "object", "array", "null"];
const STRUCTURE = /^(type|enum|const|required|(p|additionalP|patternP)roperties|items|prefixItems)$/;
const CONSTRAINT =
  /^((min|max)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf|format|pattern|uniqueItems|propertyNames|discriminator)$/;
const MOST_VARIANTS = 1000;
/** Merged members for one whole schema. An `allOf` of unions multiplies their branches. */
const MOST_MERGED = 200_000;

const ANY = ownVariant({});
const ANYTHING = [ANY];
const NULL = { ...ANY, type: "null" };
const parsers = new WeakMap<object, Parser>();

export function parseSchema(schema: unknown, root: unknown): ParsedSchema {
  const holder = isObject(root) ? root : {};
  let parser = parsers.get(holder);
  if (!parser) {
    parser = new Parser(holder);
    parsers.set(holder, parser);
  }
  return parser.parse(schema, 0);
}

export function variantsOf(schema: unknown, root: unknown): Variant[] {
  return parseSchema(schema, root).variants;
}

/** Whether the value has the variant's type and is among its choices. What the value holds is not looked at. */
export function takes({ type, choices }: Variant, value: unknown): boolean {
  return hasType(value, type) && (!choices || choices.has(valueKey(value)));
}

/** The declared type, or else the one that the other keywords are written for. */
export function impliedType({ type, properties, required, others, items, leadingItems }: Variant): string | undefined {
  if (type !== undefined) return type;
  if (properties.size > 0 || required.length > 0 || isObject(others)) return "object";
  return items !== undefined || leadingItems.length > 0 ? "array" : undefined;
}

/** The member that names a union's branch. Pydantic needs it even where its schema gives it a default. */
export function discriminatorOf({ constraints: { discriminator } }: Variant): string | undefined {
  const name = isObject(discriminator) ? discriminator.propertyName : undefined;
  return typeof name === "string" ? name : undefined;
}

export function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : isNumber(value) ? "number" : typeof value;
}

/** Equal for two values when JSON Schema calls them equal. */
export function valueKey(value: unknown, depth = 0): string {
  if (isNumber(value)) return numberKey(value);
  if (typeof value !== "object" || value === null) return String(JSON.stringify(value));
  if (depth > LIMITS.schemaDepth) return "…";
  if (Array.isArray(value)) return `[${value.map((item) => valueKey(item, depth + 1))}]`;
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${valueKey(member, depth + 1)}`);
  return `{${members.sort()}}`;
}

/** Only references within the schema: nothing is ever fetched. */
export function follow(reference: string, root: unknown): unknown {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  const member = (holder: unknown, step: string) => {
    if (typeof holder !== "object" || holder === null) return undefined;
    const key = [step, percentDecoded(step)].find((name) => Object.hasOwn(holder, name));
    return key === undefined ? undefined : Reflect.get(holder, key);
  };
  return reference
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<unknown>(member, root);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function hasType(value: unknown, type: string | undefined): boolean {
  return type === undefined || (type === "integer" ? isNumber(value) && isWhole(value) : type === typeOf(value));
}

/** Parses each part of one schema once, however many references lead to it. */
class Parser {
  private readonly parsed = new WeakMap<JsonObject, ParsedSchema>();
  private merged = 0;

  constructor(private readonly root: JsonObject) {}

  parse(schema: unknown, depth: number): ParsedSchema {
    if (!isObject(schema) || depth > LIMITS.schemaDepth) return { variants: schema === false ? [] : ANYTHING };
    const known = this.parsed.get(schema);
    if (known) return known;
    const { description, examples, $ref, not } = schema;
    // Stored first, so that a reference back to this part ends.
    const result: ParsedSchema = {
      variants: ANYTHING,
      description: typeof description === "string" ? description : undefined,
      default: schema.default,
      examples: Array.isArray(examples) ? examples : undefined,
    };
    this.parsed.set(schema, result);
    const inner = (part: unknown) => {
      const found = this.parse(part, depth + 1);
      result.description ??= found.description;
      result.examples ??= found.examples;
      if (result.default === undefined) result.default = found.default;
      return found.variants;
    };
    let variants = isObject(not) && Object.keys(not).length === 0 ? [] : ownVariants(schema);
    if (typeof $ref === "string") variants = this.both(variants, inner(follow($ref, this.root)));
    for (const part of listOf(schema.allOf)) variants = this.both(variants, inner(part));
    for (const branches of [listOf(schema.anyOf), listOf(schema.oneOf)])
      if (branches.length > 0) variants = this.both(variants, either(branches.map(inner)));
    // Schemas made from OpenAPI 3.0 allow null in a word of their own.
    result.variants = schema.nullable === true ? either([variants, [NULL]]) : variants;
    return result;
  }

  private both(left: Variant[], right: Variant[]): Variant[] {
    if (left === ANYTHING) return right;
    if (right === ANYTHING || this.merged > MOST_MERGED) return left;
    const cost = sizeOf(left) * right.length + sizeOf(right) * left.length;
    this.merged += cost;
    if (this.merged > MOST_MERGED || left.length * right.length > MOST_VARIANTS) return left;
    return left.flatMap((first) => right.flatMap((second) => intersection(first, second) ?? []));
  }
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function sizeOf(variants: Variant[]): number {
  const size = ({ properties, required, choices, leadingItems }: Variant) =>
    1 + properties.size + required.length + leadingItems.length + (choices?.size ?? 0);
  return variants.reduce((sum, variant) => sum + size(variant), 0);
}

function either(branches: Variant[][]): Variant[] {
  const all = new Set<Variant>();
  for (const variants of new Set(branches)) {
    for (const variant of variants) all.add(variant);
    if (all.size > MOST_VARIANTS) return ANYTHING;
  }
  return [...all];
}

function ownVariants(schema: JsonObject): Variant[] {
  if (!Object.keys(schema).some((key) => STRUCTURE.test(key) || CONSTRAINT.test(key))) return ANYTHING;
  const variant = ownVariant(schema);
  const types = [...new Set([schema.type].flat())];
  if (types.length === 0 || !types.every((type) => TYPES.includes(type))) return [variant];
  const typed = types.flatMap((type) => narrowed({ ...variant, type: String(type) }) ?? []);
  // No choice has the type, as when an `enum` meant for the items stands on the array.
  return typed.length > 0 ? typed : types.map((type) => ({ ...variant, type: String(type), choices: undefined }));
}

function ownVariant(schema: JsonObject): Variant {
  const { properties, items, prefixItems } = schema;
  const choices = "const" in schema ? [schema.const] : listOf(schema.enum);
  return {
    type: undefined,
    choices: choices.length > 0 ? new Map(choices.map((choice) => [valueKey(choice), choice])) : undefined,
    properties: new Map(isObject(properties) ? Object.entries(properties) : []),
    required: listOf(schema.required).filter((key) => typeof key === "string"),
    // Which members a pattern covers is not known, since a server's regular expression is never run.
    others: schema.patternProperties ? true : schema.additionalProperties,
    leadingItems: listOf(prefixItems ?? items),
    items: Array.isArray(items) ? schema.additionalItems : items,
    constraints: Object.fromEntries(Object.entries(schema).filter(([key]) => CONSTRAINT.test(key))),
  };
}

/** The variant with only the choices of its type, or undefined if it has none left. */
function narrowed(variant: Variant): Variant | undefined {
  if (!variant.choices) return variant;
  const choices = [...variant.choices].filter(([, choice]) => hasType(choice, variant.type));
  return choices.length > 0 ? { ...variant, choices: new Map(choices) } : undefined;
}

function intersection(first: Variant, second: Variant): Variant | undefined {
  const types = new Set([first.type ?? [], second.type ?? []].flat());
  if (types.has("integer")) types.delete("number");
  if (types.size > 1) return undefined;
  const allOf = (a: unknown, b: unknown) => (a === undefined || a === b ? b : b === undefined ? a : { allOf: [a, b] });
  const properties = new Map(first.properties);
  for (const [key, member] of second.properties) properties.set(key, allOf(properties.get(key), member));
  const constraints = { ...first.constraints };
  for (const [key, value] of Object.entries(second.constraints)) {
    const excess = (asNumber(constraints[key]) ?? Number.NaN) - (asNumber(value) ?? Number.NaN);
    const isTighterAlready = /min/i.test(key) ? excess > 0 : excess < 0;
    if (!isTighterAlready) constraints[key] = value;
  }
  const places = Math.max(first.leadingItems.length, second.leadingItems.length);
  return narrowed({
    type: [...types][0],
    choices: first.choices
      ? new Map([...first.choices].filter(([key]) => second.choices?.has(key) ?? true))
      : second.choices,
    properties,
    required: [...new Set([...first.required, ...second.required])],
    others: first.others === false || second.others === false ? false : allOf(first.others, second.others),
    leadingItems: Array.from({ length: places }, (_, at) =>
      allOf(first.leadingItems[at] ?? first.items, second.leadingItems[at] ?? second.items),
    ),
    items: allOf(first.items, second.items),
    constraints,
  });
}
