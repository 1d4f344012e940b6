// What strict clients accept. The SDK's schemas say the same, and cost a gateway a third more memory to load.
import { asNumber, isObject, type JsonObject } from "../base/json.js";

type Guard = (value: unknown) => boolean;

export interface ObjectShape {
  needs: string[];
  /** The members that the protocol defines. Any other is valid. */
  members: [name: string, isValid: Guard][];
}

const DATE_TIME = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/;

const shape = (needs: string[], members: Record<string, Guard>): ObjectShape => ({
  needs,
  members: Object.entries(members),
});
const fits = (wanted: ObjectShape) => (value: unknown) => isObject(value) && validPart(value, wanted) === value;
const listOf = (isItem: Guard) => (value: unknown) => Array.isArray(value) && value.every(isItem);
const oneOf =
  (...choices: unknown[]) =>
  (value: unknown) =>
    choices.includes(value);
const text: Guard = (value) => typeof value === "string";
const flag = oneOf(true, false);

function isBase64(value: unknown): boolean {
  try {
    return typeof value === "string" && atob(value) !== undefined;
  } catch {
    return false;
  }
}

function isDateTime(value: unknown): boolean {
  if (typeof value !== "string" || !DATE_TIME.test(value)) return false;
  // Date turns the 30th of February into March.
  const day = value.slice(0, 10);
  return new Date(day).toJSON()?.startsWith(day) === true;
}

const isPriority: Guard = (value) => (asNumber(value) ?? -1) >= 0 && (asNumber(value) ?? 2) <= 1;
const annotations = fits(
  shape([], { audience: listOf(oneOf("user", "assistant")), priority: isPriority, lastModified: isDateTime }),
);
const icon = shape(["src"], { src: text, mimeType: text, sizes: listOf(text), theme: oneOf("light", "dark") });
const described = { name: text, title: text, description: text, icons: listOf(fits(icon)), _meta: isObject };
const resource = {
  ...described,
  mimeType: text,
  annotations,
  size: (size: unknown) => Number.isFinite(asNumber(size)),
};
const contents = { uri: text, mimeType: text, _meta: isObject };
const block = { annotations, _meta: isObject };
const hints = { readOnlyHint: flag, destructiveHint: flag, idempotentHint: flag, openWorldHint: flag };

export const TEXT_CONTENTS = shape(["uri", "text"], { ...contents, text });
export const BLOB_CONTENTS = shape(["uri", "blob"], { ...contents, blob: isBase64 });
export const RESOURCE = shape(["uri", "name"], { ...resource, uri: text });
export const TEMPLATE = shape(["uriTemplate", "name"], { ...resource, uriTemplate: text });
export const PROMPT = shape(["name"], {
  ...described,
  arguments: listOf(fits(shape(["name"], { name: text, description: text, required: flag }))),
});
export const PROMPT_RESULT = shape([], { description: text, _meta: isObject });
export const SERVER_INFO = shape(["name", "version"], { ...described, version: text, websiteUrl: text });
export const TOOL = shape(["name"], {
  ...described,
  annotations: fits(shape([], { title: text, ...hints })),
  execution: fits(shape([], { taskSupport: oneOf("required", "optional", "forbidden") })),
});

const media = shape(["data", "mimeType"], { ...block, data: isBase64, mimeType: text });
const isContents: Guard = (value) => fits(TEXT_CONTENTS)(value) || fits(BLOB_CONTENTS)(value);

/** By the type of a content block. */
export const BLOCKS = new Map<unknown, ObjectShape>([
  ["text", shape(["text"], { ...block, text })],
  ["image", media],
  ["audio", media],
  ["resource_link", RESOURCE],
  ["resource", shape(["resource"], { ...block, resource: isContents })],
]);

/** The object itself if it is valid, or else a copy without the optional members that are not. */
export function validPart(object: JsonObject, { needs, members }: ObjectShape): JsonObject | undefined {
  let valid = object;
  for (const [name, isValid] of members) {
    if (object[name] === undefined || isValid(object[name])) continue;
    const { [name]: _invalid, ...rest } = valid;
    valid = rest;
  }
  return needs.every((name) => valid[name] !== undefined) ? valid : undefined;
}
