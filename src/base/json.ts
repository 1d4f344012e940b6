export type JsonObject = Record<string, unknown>;

/** A JSON number that a double would not write back as it was, such as a 64-bit id, 1.0 or 1e400. */
export class ExactNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  /** The nearest double, for comparisons and hashes. `stringifyExact` writes the digits. */
  toJSON(): number {
    return Number(this.text);
  }
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** The nearest double, or undefined for anything but a number. */
export function asNumber(value: unknown): number | undefined {
  return typeof value === "number" ? value : value instanceof ExactNumber ? value.toJSON() : undefined;
}

/** The parsed value, or undefined when the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON with sorted keys, so that equal values give equal text. */
export function stableJson(value: unknown, indent?: number): string {
  const sorted = (_key: string, member: unknown) =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member;
  return JSON.stringify(value, sorted, indent);
}

export function fingerprint(value: unknown, length = 16): string {
  // Loaded on use: the daemon's client has no time for node:crypto.
  return process
    .getBuiltinModule("node:crypto")
    .createHash("sha256")
    .update(stableJson(value))
    .digest("hex")
    .slice(0, length);
}

export function isDeeperThan(value: unknown, depth: number): boolean {
  if (Array.isArray(value)) return depth === 0 || value.some((item) => isDeeperThan(item, depth - 1));
  if (!isObject(value)) return false;
  for (const key in value) if (depth > 0 && isDeeperThan(value[key], depth - 1)) return true;
  return depth === 0;
}

export function mapStrings(
  value: unknown,
  change: (text: string, path: string[]) => unknown,
  path: string[] = [],
): unknown {
  if (typeof value === "string") return change(value, path);
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, change, [...path, String(index)]));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapStrings(item, change, [...path, key])]),
  );
}
