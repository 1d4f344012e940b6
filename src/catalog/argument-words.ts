import type { JsonObject } from "../base/json.js";
import { convertText } from "./convert.js";
import { itemOf, shapeOf } from "./shape.js";
import { variantsOf } from "./variants.js";

/** `text` is typed by the tool's schema; `json` is sent as it is. */
export type Word = { text: string } | { json: unknown };

/** Arguments as they were written on a command line. A key that was repeated has several values. */
export type ArgumentWords = [key: string, values: Word[]][];

/** The words, each with the type that the schema asks for, laid over `base`. */
export function withWords(base: JsonObject, words: ArgumentWords, schema: unknown): JsonObject {
  const asWritten = (word: Word | undefined) => (word && "text" in word ? word.text : word?.json);
  const untyped = { ...base, ...Object.fromEntries(words.map(([key, [first]]) => [key, asWritten(first)])) };
  const { properties, others } = shapeOf(schema, schema, untyped);
  const typed = (word: Word, member: unknown) => ("json" in word ? word.json : convertText(word.text, member, schema));
  const members = words.map(([key, all]) => {
    const member = properties.get(key) ?? others;
    const [only] = all;
    return [
      key,
      only && all.length === 1
        ? typed(only, member)
        : all.map((word, at) => typed(word, itemOf(variantsOf(member, schema), at))),
    ];
  });
  return { ...base, ...Object.fromEntries(members) };
}
