// A tool as one client is shown it. A definition that a strict client refuses costs it the whole list.
import type { Tool } from "@modelcontextprotocol/client";
import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import { TYPES } from "../catalog/variants.js";
import { TOOL, validPart } from "./shapes.js";

export interface ToolView {
  isModern: boolean;
  /** An older client refuses to call a tool that requires a task, though we would wait for it. */
  waitsForTasks: boolean;
}

/** Keywords whose values are data, and those whose members are named by the schema's author. */
const DATA = ["const", "enum", "default", "examples"];
const NAMED = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"];

const compilable = new WeakMap<object, boolean>();

export function definitionFor(definition: Tool, name: string, { isModern, waitsForTasks }: ToolView): JsonObject {
  const { inputSchema, outputSchema, execution } = definition;
  const isRequired = execution?.taskSupport === "required";
  const shown = {
    ...definition,
    name,
    inputSchema: strictSchema(inputSchema),
    outputSchema: showsOutputSchema(definition, isModern) ? strictSchema(outputSchema ?? {}) : undefined,
    // 2026-07-28 has no such member.
    execution: isModern
      ? undefined
      : isRequired && waitsForTasks
        ? { ...execution, taskSupport: "optional" }
        : execution,
  };
  return validPart(shown, TOOL) ?? shown;
}

/** Before 2026-07-28 it has to describe an object. Clients compile each one as they list, and stop at one that fails. */
function showsOutputSchema({ outputSchema: schema }: Tool, isModern: boolean): boolean {
  if (!schema || (!isModern && schema.type !== "object")) return false;
  const isSound = compilable.get(schema) ?? compiles(schema, schema);
  compilable.set(schema, isSound);
  return isSound;
}

function strictSchema(schema: JsonObject): JsonObject {
  const { properties, required } = schema;
  const asObject = (member: unknown) => (isObject(member) ? member : member === false ? { not: {} } : {});
  const members = Object.entries(isObject(properties) ? properties : {}).map(([key, member]) => [
    key,
    asObject(member),
  ]);
  return {
    ...schema,
    properties: properties === undefined ? undefined : Object.fromEntries(members),
    required: Array.isArray(required) ? required.map(asText) : undefined,
  };
}

function compiles(schema: unknown, root: JsonObject): boolean {
  if (Array.isArray(schema)) return schema.every((item) => compiles(item, root));
  if (!isObject(schema)) return true;
  return Object.entries(schema).every(([keyword, value]) => {
    if (keyword === "$ref") return typeof value === "string" && resolves(value, root);
    if (keyword === "type") return [value].flat().every((type) => TYPES.includes(type));
    if (keyword === "pattern") return isPattern(value);
    if (keyword === "required") return Array.isArray(value);
    if (keyword === "enum") return Array.isArray(value) && value.length > 0;
    if (keyword === "nullable") return schema.type !== undefined;
    if (NAMED.includes(keyword)) return isObject(value) && compiles(Object.values(value), root);
    return DATA.includes(keyword) || compiles(value, root);
  });
}

/** As a client reads it. Our own `follow` also takes a pointer with a bare "%", which a client refuses. */
function resolves(reference: string, root: JsonObject): boolean {
  if (!reference.startsWith("#/")) return reference.startsWith("#");
  try {
    const keys = decodeURIComponent(reference).split("/").slice(1);
    const step = (holder: unknown, key: string): unknown =>
      Object(holder)[key.replaceAll("~1", "/").replaceAll("~0", "~")];
    return keys.reduce(step, root) !== undefined;
  } catch {
    return false;
  }
}

/** It is compiled here, and never run. */
function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === "string" && new RegExp(pattern, "u") !== undefined;
  } catch {
    return false;
  }
}
