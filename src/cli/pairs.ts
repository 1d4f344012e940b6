import { HostError } from "../base/errors.js";
import { parseExact } from "../base/exact-json.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import { convertText } from "../catalog/convert.js";
import { itemOf, shapeOf } from "../catalog/shape.js";
import { variantsOf } from "../catalog/variants.js";
import type { Context } from "./context.js";
import { readInput, readStdin } from "./input.js";

/** `text` is typed by the tool's schema; `json` is sent as it is. */
type Given = { text: string } | { json: unknown };

/** Reads `k=v`, `k:=JSON`, `k:@FILE` and `--args`, before any server starts. The result types them by a schema. */
export async function readArguments(
  context: Context,
  pairs: string[],
  args: string[] = [],
): Promise<(schema: unknown) => JsonObject> {
  let base: JsonObject = {};
  for (const text of args) {
    const object = exactJson(text === "-" ? await readStdin(context) : text, "--args");
    if (!isObject(object))
      throw new HostError("usage", "--args needs a JSON object.", { hint: `For example: --args '{"path": "a.txt"}'` });
    base = { ...base, ...object };
  }
  const byKey = new Map<string, Given[]>();
  for (const pair of pairs) {
    const [, key, operator, value = ""] = /^([^=]+?)(:=|:@|=)(.*)$/s.exec(pair) ?? [];
    if (key === undefined) {
      const hint = isObject(parseJson(pair))
        ? "To pass a JSON object, put --args before it."
        : "Write key=value, key:=JSON or key:@FILE.";
      throw new HostError("usage", `"${pair}" is not a key=value pair.`, { hint });
    }
    const given =
      operator === ":="
        ? { json: exactJson(value, `${key}:=`) }
        : { text: operator === "=" ? value : await fileText(context, value) };
    const earlier = byKey.get(key);
    if (earlier) earlier.push(given);
    else byKey.set(key, [given]);
  }
  const asGiven = (given: Given | undefined) => (given && "text" in given ? given.text : given?.json);
  const untyped = { ...base, ...Object.fromEntries([...byKey].map(([key, all]) => [key, asGiven(all[0])])) };
  return (schema) => {
    const { properties, others } = shapeOf(schema, schema, untyped);
    const typed = (given: Given, member: unknown) =>
      "json" in given ? given.json : convertText(given.text, member, schema);
    const members = [...byKey].map(([key, all]) => {
      const member = properties.get(key) ?? others;
      const [only] = all;
      return [
        key,
        only && all.length === 1
          ? typed(only, member)
          : all.map((given, at) => typed(given, itemOf(variantsOf(member, schema), at))),
      ];
    });
    return { ...base, ...Object.fromEntries(members) };
  };
}

async function fileText(context: Context, path: string): Promise<string> {
  const text = await readInput(context, path);
  if (text === undefined)
    throw new HostError("usage", `There is no file ${path}.`, {
      hint: "For text that starts with @, write key=@text.",
    });
  return text;
}

function exactJson(text: string, where: string): unknown {
  const value = parseExact(text);
  if (value === undefined)
    throw new HostError("usage", `The value of ${where} is not valid JSON.`, {
      hint: "Put it in single quotes, with double quotes inside.",
    });
  return value;
}
