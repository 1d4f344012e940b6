import { asNumber, isObject } from "./json.js";

/** Past this, JavaScript writes a number with an exponent, and it reads as a measurement. */
export const LARGEST_PLAIN = 1e21;
const LONGEST_BIGINT = 10_000;

/** A copy for code that has no ExactNumber: an integer past 2^53 is a bigint, and any other number a double. */
export function withBigInts<T>(value: T): T {
  const map = (part: unknown): unknown => {
    if (Array.isArray(part)) return part.map(map);
    if (isObject(part)) return Object.fromEntries(Object.entries(part).map(([key, member]) => [key, map(member)]));
    const number = asNumber(part);
    return number === undefined ? part : (bigIntegerOf(String(part), number) ?? number);
  };
  return map(value) as T;
}

function bigIntegerOf(text: string, nearest: number): bigint | undefined {
  const size = Math.abs(nearest);
  if (size <= Number.MAX_SAFE_INTEGER) return undefined;
  const [, whole = "", fraction = "", exponent] = /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  const isMeasurement = size >= LARGEST_PLAIN && Number.isFinite(size) && (fraction !== "" || exponent !== undefined);
  const decimals = fraction.replace(/0+$/, "");
  const zeros = Number(exponent ?? 0) - decimals.length;
  if (isMeasurement || zeros < 0 || text.length + zeros > LONGEST_BIGINT) return undefined;
  return BigInt(whole + decimals + "0".repeat(zeros));
}
