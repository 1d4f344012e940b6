import { ExactNumber } from "./json.js";

export type JsonNumber = number | bigint | ExactNumber;

/** The value is `sign digits × 10^exponent`. `digits` has no zero at either end, and is empty for zero. */
interface Decimal {
  sign: string;
  digits: string;
  exponent: number;
}

const NUMERAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;
/** Enough for any double. Without a limit, 1e999999999 would be a gigabyte. */
const MOST_ZEROS = 400;

export function isNumber(value: unknown): value is JsonNumber {
  return Number.isFinite(value) || typeof value === "bigint" || value instanceof ExactNumber;
}

/** A number as a person may type it, such as +5, .5 or 007, in JSON's spelling. Undefined for any other text. */
export function jsonNumeral(text: string): string | undefined {
  const [, sign, whole = "", fraction, exponent = ""] = NUMERAL.exec(text.trim()) ?? [];
  if (sign === undefined) return undefined;
  return `${sign === "-" ? sign : ""}${whole.replace(/^0+/, "") || "0"}${fraction ? `.${fraction}` : ""}${exponent}`;
}

export function isWhole(number: JsonNumber): boolean {
  return typeof number === "number" ? Number.isInteger(number) : decimalOf(number).exponent >= 0;
}

/** The one spelling that 1, 1.0 and 10e-1 share: no exponent and no spare zero. Undefined if that is too long. */
export function plainDigits(number: JsonNumber | string): string | undefined {
  const { sign, digits, exponent } = decimalOf(number);
  const point = digits.length + exponent;
  if (exponent > MOST_ZEROS || point < -MOST_ZEROS) return undefined;
  if (exponent >= 0) return `${sign}${digits || "0"}${"0".repeat(exponent)}`;
  if (point > 0) return `${sign}${digits.slice(0, point)}.${digits.slice(point)}`;
  return `${sign}0.${"0".repeat(-point)}${digits}`;
}

/** Equal for two numbers when their values are. */
export function numberKey(number: JsonNumber | string): string {
  const { sign, digits, exponent } = decimalOf(number);
  return `${sign}${digits || "0"}e${exponent}`;
}

function decimalOf(number: JsonNumber | string): Decimal {
  const [, sign, whole = "", fraction = "", exponent = "e0"] = NUMERAL.exec(String(number)) ?? [];
  const all = (whole + fraction).replace(/^0+/, "");
  let end = all.length;
  while (all[end - 1] === "0") end--;
  if (end === 0) return { sign: "", digits: "", exponent: 0 };
  return {
    sign: sign === "-" ? sign : "",
    digits: all.slice(0, end),
    exponent: Number(exponent.slice(1)) - fraction.length + all.length - end,
  };
}
