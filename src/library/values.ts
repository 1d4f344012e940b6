import { LARGEST_PLAIN } from "../base/bigints.js";
import { HostError, messageOf } from "../base/errors.js";
import { mapExactNumbers, parseExact, stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject } from "../base/json.js";

/** A schema is handed on to a model's API through JSON.stringify, which refuses a bigint. */
export function definitionForProgram<T>(definition: T): T {
  return structuredClone(mapExactNumbers(definition));
}

/** Rules judge the arguments as they will be sent, whatever the caller does to its object meanwhile. */
export function fromProgram(id: string, args: unknown): JsonObject {
  if (!isObject(args)) throw new HostError("invalid_arguments", `The arguments of ${id} must be an object.`);
  try {
    JSON.stringify(args, refuseRounded);
    return parseExact(stringifyExact(args)) as JsonObject;
  } catch (cause) {
    if (cause instanceof HostError) throw cause;
    throw new HostError("invalid_arguments", `The arguments of ${id} are not JSON: ${messageOf(cause)}`, { cause });
  }
}

/** A rounded id would name some other thing. */
function refuseRounded(_key: string, value: unknown): unknown {
  const size = typeof value === "number" ? Math.abs(value) : 0;
  if (size <= Number.MAX_SAFE_INTEGER || size >= LARGEST_PLAIN) return typeof value === "bigint" ? null : value;
  throw new HostError("invalid_arguments", `The number ${value} is past 2^53, so it may have lost digits.`, {
    hint: "Pass it as a bigint, such as 1234567890123456789n.",
  });
}
