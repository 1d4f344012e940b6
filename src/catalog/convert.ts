import { isNumber, jsonNumeral, plainDigits } from "../base/decimal.js";
import { numberOf, parseExact } from "../base/exact-json.js";
import { ExactNumber, isObject, type JsonObject } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { itemOf, shapeOf } from "./shape.js";
import { impliedType, parseSchema, takes, typeOf, type Variant, valueKey, variantsOf } from "./variants.js";

interface Source {
  root: unknown;
  isModel: boolean;
}

/** A model's arguments as their schema wants them. */
export function convertArguments(args: JsonObject, schema: unknown): JsonObject {
  return convertMembers(args, schema, { root: schema, isModel: true }, 0);
}

/** What a person typed. Arrays and objects are written as JSON, also where the schema would take a string instead. */
export function convertText(text: string, schema: unknown, root: unknown): unknown {
  const parsed = /^\s*[[{]/.test(text) ? parseExact(text) : undefined;
  const variants = variantsOf(schema, root);
  const asItem = variants.some(({ type }) => type === "array") ? variantsOf(itemOf(variants, 0), root) : [];
  const isText = variants.some((variant) => takes(variant, text));
  const isStructure = [...variants, ...(isText ? [] : asItem)].some((one) => impliedType(one) === typeOf(parsed));
  return convert(isStructure ? parsed : text, schema, { root, isModel: false }, 0);
}

/** Schemas made from Zod list an argument that has a default as required. The caller need not repeat the default. */
export function withRequiredDefaults(args: JsonObject, schema: unknown): JsonObject {
  const { properties, required } = shapeOf(schema, schema, args);
  const missing = required.filter((key) => !Object.hasOwn(args, key));
  if (missing.length === 0) return args;
  const defaults = missing
    .map((key) => [key, parseSchema(properties.get(key), schema).default])
    .filter(([, value]) => value !== undefined);
  return { ...args, ...Object.fromEntries(defaults) };
}

/**
 * Gives a value the type that its schema asks for, where that leaves one reading: "5" for a number, JSON text
 * for an array or object, one item for a list. Anything else is returned as it is, for the check to name.
 */
function convert(value: unknown, schema: unknown, source: Source, depth: number): unknown {
  if (!isObject(schema) || depth > LIMITS.schemaDepth) return value;
  const variants = variantsOf(schema, source.root);
  const converted = retyped(value, variants, source.root);
  // A model's own number is sent with the digits that it has.
  if (isNumber(converted)) return source.isModel && converted === value ? value : respelt(converted, variants);
  if (isObject(converted)) return convertMembers(converted, schema, source, depth);
  if (!Array.isArray(converted)) return converted;
  const places = Math.max(0, ...variants.map(({ leadingItems }) => leadingItems.length));
  const later = itemOf(variants, places);
  return converted.map((item, at) => convert(item, at < places ? itemOf(variants, at) : later, source, depth + 1));
}

function retyped(value: unknown, variants: Variant[], root: unknown): unknown {
  const isWanted = (candidate: unknown) =>
    variants.some(
      (variant) =>
        takes(variant, candidate) && (variant.type || variant.choices || impliedType(variant) === typeOf(candidate)),
    );
  if (isWanted(value)) return value;
  const parsed = typeof value === "string" ? parseScalarOrJson(value) : undefined;
  if (parsed !== undefined && isWanted(parsed)) return parsed;
  if (variants.some((variant) => takes(variant, value))) return value;
  // Any other number may have been written with digits that are lost.
  const hasDigits = Number.isSafeInteger(value) || value instanceof ExactNumber || typeof value === "bigint";
  if (hasDigits && isWanted(String(value))) return String(value);
  const isBrokenList = typeof value === "string" && value.trimStart().startsWith("[");
  if (!isWanted([])) return isNumber(parsed) && isWanted(0) ? parsed : value;
  if (value === null || isBrokenList) return value;
  // A list of lists is not guessed from one value.
  return variantsOf(itemOf(variants, 0), root).every(({ type }) => type === "array") ? value : [value];
}

/** Go and Rust refuse 5.0 and 1e3 for an integer. */
function respelt(number: number | bigint | ExactNumber, variants: Variant[]): unknown {
  const fitting = variants.filter((variant) => takes(variant, number));
  const [first] = fitting;
  if (first?.choices) return first.choices.get(valueKey(number));
  const digits = first && fitting.every(({ type }) => type === "integer") ? plainDigits(number) : undefined;
  return digits === undefined ? number : numberOf(digits);
}

/** To a model, null or nothing means "left out" where neither is allowed. A person who types it means it. */
function convertMembers(object: JsonObject, schema: unknown, source: Source, depth: number): JsonObject {
  const { root, isModel } = source;
  const { properties, others, required } = shapeOf(schema, root, object);
  const converted = { ...object };
  for (const key of Object.keys(object)) {
    const value = object[key];
    const member = properties.get(key) ?? others;
    const isNothing = isModel && properties.has(key) && (value === null || value === "" || value === "null");
    const isTaken = (variant: Variant) => takes(variant, value) || (value === "null" && takes(variant, null));
    if (isNothing && !required.includes(key) && !variantsOf(member, root).some(isTaken)) delete converted[key];
    else converted[key] = convert(value, member, source, depth + 1);
  }
  return converted;
}

function parseScalarOrJson(text: string): unknown {
  if (/^(true|false)$/i.test(text.trim())) return /t/i.test(text);
  const numeral = jsonNumeral(text);
  return numeral === undefined ? parseExact(text) : numberOf(numeral);
}
