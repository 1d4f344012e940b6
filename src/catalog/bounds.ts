import { asNumber, type JsonObject } from "../base/json.js";
import { count } from "../base/words.js";

/** How the value passes a bound of its schema, such as "must be at least 1". Undefined if it passes none. */
export function boundsMistake(value: unknown, schema: JsonObject): string | undefined {
  const bound = (keyword: string) => asNumber(schema[keyword]) ?? Number.NaN;
  const number = asNumber(value);
  if (number !== undefined) {
    if (number < bound("minimum")) return `must be at least ${schema.minimum}`;
    if (number > bound("maximum")) return `must be at most ${schema.maximum}`;
    if (number <= bound("exclusiveMinimum")) return `must be more than ${schema.exclusiveMinimum}`;
    if (number >= bound("exclusiveMaximum")) return `must be less than ${schema.exclusiveMaximum}`;
    return undefined;
  }
  if (typeof value !== "string" && !Array.isArray(value)) return undefined;
  const [measure, noun] = typeof value === "string" ? ["Length", "character"] : ["Items", "item"];
  const [size, least, most] = [[...value].length, bound(`min${measure}`), bound(`max${measure}`)];
  if (size < least) return `must have at least ${count(least, noun)}`;
  return size > most ? `must have at most ${count(most, noun)}` : undefined;
}
