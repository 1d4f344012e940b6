import type { Tool } from "@modelcontextprotocol/client";
import { isNumber } from "../base/decimal.js";
import { stringifyExact } from "../base/exact-json.js";
import { asNumber, isObject, type JsonObject } from "../base/json.js";
import { asText, shellWord } from "../base/words.js";
import { boundsMistake } from "./bounds.js";
import { convertText } from "./convert.js";
import { textMatching } from "./pattern-example.js";
import { shapeOf } from "./shape.js";
import { discriminatorOf, impliedType, parseSchema, takes, type Variant, valueKey, variantsOf } from "./variants.js";

const DEEPEST = 12;
/** For one example. Required members that refer to each other have no end. */
const MOST_VALUES = 2000;
const MOST_ITEMS = 50;
const LONGEST_TEXT = 500;

/** Each takes a digit, so that the items of a list can differ. */
const FORMATS: [RegExp, (digit: number) => string][] = [
  [/^(uuid4?|guid)$/, (digit) => `00000000-0000-4000-8000-00000000000${digit}`],
  [/^(uri|url|iri)(-reference|-template)?$/, (digit) => `https://example.com/${digit > 1 ? digit : ""}`],
  [/^(idn-)?email$/, (digit) => `user${digit > 1 ? digit : ""}@example.com`],
  [/^(idn-)?hostname$/, (digit) => `${digit > 1 ? `host${digit}.` : ""}example.com`],
  [/^date-time$/, (digit) => `2026-01-0${digit}T09:00:00Z`],
  [/^date$/, (digit) => `2026-01-0${digit}`],
  [/^time$/, (digit) => `0${digit}:00:00Z`],
  [/^duration$/, (digit) => `PT${digit}H`],
  [/^(ipv4|ip|ipvanyaddress)$/, (digit) => `192.0.2.${digit}`],
  [/^ipv6$/, (digit) => `2001:db8::${digit}`],
  [/^(byte|base64)$/, (digit) => btoa(`data ${digit}`)],
  [/^json-pointer$/, (digit) => `/${digit}`],
  [/^(json|json-string)$/, () => "{}"],
  [/^u?int(32|64)$/, String],
];

/** A command with the required arguments, which the schema accepts wherever that is within reach. */
export function exampleCall(id: string, { inputSchema }: Tool): string {
  const value = new ExampleMaker(inputSchema).value(inputSchema, "value", 0, 0);
  const args = isObject(value) ? value : {};
  const { properties, others } = shapeOf(inputSchema, inputSchema, args);
  const members = Object.entries(args).filter(([name, member]) => {
    const fallback = parseSchema(properties.get(name), inputSchema).default;
    // A tag stays, since it says which branch of a union is meant.
    return fallback === undefined || fallback !== member || variantsOf(inputSchema, inputSchema).length > 1;
  });
  if (members.some(([name]) => /^$|^-|=|:$|:@|\p{C}/u.test(name)))
    return `mcp call ${id} --args ${shellWord(stringifyExact(Object.fromEntries(members)))}`;
  const pairs = members.map(([name, member]) => {
    const json = stringifyExact(member);
    const text = typeof member === "string" ? member : json;
    const read = convertText(text, properties.get(name) ?? others, inputSchema);
    // A shell would expand a tilde, and a control character cannot be copied from a terminal.
    const isReadBack = valueKey(read) === valueKey(member) && !/(^|:)~|\p{C}/u.test(text);
    return isReadBack ? `${shellWord(name)}=${shellWord(text)}` : `${shellWord(name)}:=${shellWord(json)}`;
  });
  return ["mcp call", id, ...pairs].join(" ");
}

/** Its methods give undefined where they find no value. `nth` asks for a value that differs from the earlier ones. */
class ExampleMaker {
  private made = 0;
  /** The variants that are being filled in, which a recursive schema comes back to. */
  private readonly open = new Set<Variant>();

  constructor(private readonly root: unknown) {}

  value(schema: unknown, name: string, depth: number, nth: number): unknown {
    if (depth > DEEPEST) return undefined;
    const { variants, default: fallback, examples = [] } = parseSchema(schema, this.root);
    if (++this.made > MOST_VALUES) return undefined;
    const isAllowed = (value: unknown) =>
      value != null && variants.some((variant) => takes(variant, value) && !boundsMistake(value, variant.constraints));
    const given = depth > 0 && nth === 0 ? [fallback, examples[0]].find(isAllowed) : undefined;
    if (given !== undefined) return given;
    for (const variant of variants.toSorted((a, b) => Number(a.type === "null") - Number(b.type === "null"))) {
      if (this.open.has(variant) || this.made > MOST_VALUES) continue;
      const value = this.variant(variant, name, depth, nth);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  private variant(variant: Variant, name: string, depth: number, nth: number): unknown {
    const { choices, constraints } = variant;
    if (choices) {
      const values = [...choices.values()].sort((a, b) => Number(a === null) - Number(b === null));
      return values[nth % values.length];
    }
    const type = impliedType(variant);
    if (type === "null") return null;
    if (type === "boolean") return nth % 2 === 0;
    if (type === "number" || type === "integer") return exampleNumber(variant, nth);
    if (type !== "array" && type !== "object") return exampleText(constraints, name, nth);
    this.open.add(variant);
    const value = type === "array" ? this.array(variant, name, depth + 1, nth) : this.object(variant, depth + 1, nth);
    this.open.delete(variant);
    return value;
  }

  private array({ leadingItems, items, constraints }: Variant, name: string, depth: number, nth: number): unknown {
    const least = asNumber(constraints.minItems) ?? 0;
    const length = Math.min(Math.max(least, leadingItems.length, 1), asNumber(constraints.maxItems) ?? least + 99);
    const array: unknown[] = [];
    for (let at = 0; at < Math.min(length, MOST_ITEMS); at++) {
      const item = this.value(leadingItems[at] ?? items, name, depth, constraints.uniqueItems ? nth + at : nth);
      if (item === undefined) return at < least ? undefined : array;
      array.push(item);
    }
    return array;
  }

  private object(variant: Variant, depth: number, nth: number): unknown {
    const { properties, required, others, constraints } = variant;
    const tag = discriminatorOf(variant);
    const keys = new Set(tag !== undefined && properties.has(tag) ? [tag, ...required] : required);
    const least = Math.min(asNumber(constraints.minProperties) ?? 0, MOST_ITEMS);
    for (const key of properties.keys()) if (keys.size < least) keys.add(key);
    for (let at = 0; keys.size < least && at < least; at++)
      keys.add(asText(this.value(constraints.propertyNames, "key", depth, at)));
    const members: [string, unknown][] = [];
    for (const key of keys) {
      const member = this.value(properties.get(key) ?? (others || undefined), key, depth, nth);
      if (member === undefined) return undefined;
      members.push([key, member]);
    }
    return Object.fromEntries(members);
  }
}

function exampleNumber(variant: Variant, nth: number): unknown {
  const { constraints } = variant;
  const { minimum, maximum } = constraints;
  // Draft 4 has `true` here, which makes the plain bound exclusive.
  const exclusiveMinimum = constraints.exclusiveMinimum === true ? minimum : constraints.exclusiveMinimum;
  const exclusiveMaximum = constraints.exclusiveMaximum === true ? maximum : constraints.exclusiveMaximum;
  const low = asNumber(exclusiveMinimum) ?? asNumber(minimum) ?? Number.NaN;
  const high = asNumber(exclusiveMaximum) ?? asNumber(maximum) ?? Number.NaN;
  const step = asNumber(constraints.multipleOf) || 1;
  const multiples = [1 + nth, Math.ceil(low / step) + nth, Math.floor(low / step) + 1 + nth]
    .concat(Math.floor(high / step) - nth, Math.ceil(high / step) - 1 - nth)
    .map((factor) => factor * step)
    // Past this, a bound is only met with its own digits.
    .filter((number) => Math.abs(number) <= Number.MAX_SAFE_INTEGER);
  const bounds = { minimum, maximum, exclusiveMinimum, exclusiveMaximum };
  const isAllowed = (value: unknown) => isNumber(value) && takes(variant, value) && !boundsMistake(value, bounds);
  return [...multiples, (low + high) / 2, minimum, maximum].find(isAllowed) ?? 1;
}

function exampleText(constraints: JsonObject, name: string, nth: number): string {
  const { format, pattern } = constraints;
  const formatted = FORMATS.find(([names]) => typeof format === "string" && names.test(format));
  if (formatted) return formatted[1]((nth % 9) + 1);
  const least = Math.min(asNumber(constraints.minLength) ?? 0, LONGEST_TEXT);
  const most = asNumber(constraints.maxLength) ?? LONGEST_TEXT;
  const matching =
    typeof pattern === "string" ? textMatching(pattern, least + nth, Math.min(most, LONGEST_TEXT)) : undefined;
  const suffix = nth > 0 ? String(nth + 1) : "";
  return matching ?? [...name.toUpperCase().padEnd(least, "X")].slice(0, most - suffix.length).join("") + suffix;
}
