import { readArguments } from "../../src/cli/pairs.js";

export const [string, integer, number, boolean, nothing] = ["string", "integer", "number", "boolean", "null"].map(
  (type) => ({ type }),
);
export const object = (properties, required = [], rest = {}) => ({ type: "object", properties, required, ...rest });
export const list = (items, rest = {}) => ({ type: "array", items, ...rest });
export const anyOf = (...branches) => ({ anyOf: branches });
export const ref = (name) => ({ $ref: `#/$defs/${name}` });

const $defs = {
  Address: object({ street: string, zip: integer }, ["street"]),
  Cat: object({ kind: { const: "cat", type: "string", default: "cat" }, lives: integer, tag: string }, ["lives"]),
  Dog: object({ kind: { const: "dog", type: "string" }, barks: boolean, tag: integer }, ["kind", "barks"]),
  Tree: object({ name: string, children: list(ref("Tree")) }, ["name", "children"]),
  Sum: anyOf(object({ left: ref("Sum"), right: ref("Sum") }, ["left", "right"]), number),
  "Page<T>": object({ size: integer }, ["size"]),
};
export const PET = { oneOf: [ref("Cat"), ref("Dog")], discriminator: { propertyName: "kind" } };

/** The input of a tool with one required argument, `x`. */
export const taking = (x) => object({ x }, ["x"], { $defs });

/** What `mcp call` makes of these words. */
export async function typed(schema, ...words) {
  const args = words[0] === "--args" ? words.splice(0, 2).slice(1) : [];
  return (await readArguments({}, words, args))(schema);
}

/** A few lines that stand for 2^40 branches. */
export function explosive(keyword) {
  const level = (at) => ({ [keyword]: [0, 1].map(() => anyOf(object({ x: ref(at + 1) }, ["x"]), ref(at + 1))) });
  const levels = Array.from({ length: 40 }, (_, at) => [at, level(at)]);
  return object({ x: ref(0) }, ["x"], { $defs: { ...Object.fromEntries(levels), 40: string } });
}
