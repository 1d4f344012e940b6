import { isNumber, jsonNumeral, plainDigits } from "../base/decimal.js";
import { asText } from "../base/words.js";
import type { Value } from "./values.js";

const TRUE_WORD = /^\s*(true|t|yes|y|on|1)\s*$/i;
const FALSE_WORD = /^\s*(false|f|no|n|off|0|)\s*$/i;

/**
 * The text that a glob is held against, and others that a lenient server may read in its place. The text is undefined
 * where it could be anything.
 */
export function spellingsOf({ content, isFlag, choices }: Value): { text: string | undefined; near: string[] } {
  // One server reads "false" as false, and another as true because it is not empty.
  if (isFlag && typeof content !== "boolean") return { text: undefined, near: [] };
  const written = asText(content);
  const text = isNumber(content) ? plainDigits(content) : written;
  const near = new Set(numberSpellings(written));
  if (typeof content === "boolean") near.add(content ? "1" : "0");
  if (TRUE_WORD.test(text ?? "")) near.add("true");
  if (FALSE_WORD.test(text ?? "")) near.add("false");
  if (choices.length > 0 && !choices.includes(content)) {
    const meant = written.trim().toLowerCase();
    for (const choice of choices) if (typeof choice === "string" && choice.toLowerCase() === meant) near.add(choice);
  }
  return { text, near: [...near].filter((spelling) => spelling !== text) };
}

/** A number as the nearest double, and a text as the number that it spells. */
function numberSpellings(written: string): string[] {
  const numeral = jsonNumeral(written);
  if (numeral === undefined) return [];
  const double = Number(numeral);
  const rounded = Number.isFinite(double) ? [double, Number.isInteger(double) ? BigInt(double) : double] : [];
  return [written, ...[numeral, ...rounded].flatMap((number) => plainDigits(number) ?? [])];
}

/** A glob that is a number, or a `{list}` of them, in the spelling that `plainDigits` gives. */
export function plainGlob(glob: string): string {
  const plain = (part: string) => (jsonNumeral(part) === part ? (plainDigits(part) ?? part) : part);
  return /^\{[^{}]*\}$/.test(glob) ? `{${glob.slice(1, -1).split(",").map(plain)}}` : plain(glob);
}
