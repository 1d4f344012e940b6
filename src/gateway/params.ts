import { isObject, type JsonObject } from "../base/json.js";
import { asLogLevel } from "../protocol/log-levels.js";
import { invalidParams } from "./envelope.js";

type Needs = [isValid: (params: JsonObject) => boolean, words: string];

const isText = (value: unknown) => typeof value === "string";
const hasTexts = (value: unknown, ...names: string[]) => isObject(value) && names.every((name) => isText(value[name]));
const isReference = (ref: unknown) =>
  isObject(ref) && (ref.type === "ref/prompt" ? isText(ref.name) : ref.type === "ref/resource" && isText(ref.uri));

const URI: Needs = [({ uri }) => isText(uri), 'a "uri" that is a string'];
const PAGE: Needs = [({ cursor = "" }) => isText(cursor), 'its "cursor", if it has one, to be a string'];
const TASK: Needs = [({ taskId }) => isText(taskId), 'a "taskId" that is a string'];
const NEEDS: Record<string, Needs | undefined> = {
  initialize: [
    ({ protocolVersion, capabilities }) => isText(protocolVersion) && isObject(capabilities),
    'a "protocolVersion" and "capabilities"',
  ],
  "tools/list": PAGE,
  "tools/call": [
    ({ name, arguments: args = {} }) => isText(name) && isObject(args),
    'a "name", and its "arguments" in an object',
  ],
  "prompts/list": PAGE,
  "prompts/get": [
    ({ name, arguments: args = {} }) => isText(name) && isObject(args) && Object.values(args).every(isText),
    'a "name", and its "arguments" as strings in an object',
  ],
  "resources/list": PAGE,
  "resources/templates/list": PAGE,
  "resources/read": URI,
  "resources/directory/read": URI,
  "resources/subscribe": URI,
  "resources/unsubscribe": URI,
  "skills/list": PAGE,
  "skills/get": URI,
  "completion/complete": [
    ({ ref, argument }) => isReference(ref) && hasTexts(argument, "name", "value"),
    'a "ref" to a prompt or a resource, and an "argument" with a name and a value',
  ],
  "logging/setLevel": [
    ({ level }) => asLogLevel(level) !== undefined,
    'a "level" such as "debug", "info", "warning" or "error"',
  ],
  "subscriptions/listen": [
    ({ notifications: wanted }) =>
      isObject(wanted) &&
      [wanted.resourceSubscriptions ?? [], wanted.taskIds ?? []].every(
        (list) => Array.isArray(list) && list.every(isText),
      ),
    '"notifications" in an object, with any addresses and task ids in lists',
  ],
  "tasks/get": TASK,
  "tasks/result": TASK,
  "tasks/update": TASK,
  "tasks/cancel": TASK,
};

/** Throws a sentence that says what the method needs. */
export function checkParams(method: string, params: JsonObject): void {
  const needs = NEEDS[method];
  if (needs && !needs[0](params)) throw invalidParams(`${method} needs ${needs[1]}.`);
}
