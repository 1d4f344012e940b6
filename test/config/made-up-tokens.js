// Tokens are generated, so that the repository holds nothing that looks like one.
import { createHash } from "node:crypto";

const DIGITS = "0123456789";
const LOWER = "abcdefghijklmnopqrstuvwxyz";
const UPPER = LOWER.toUpperCase();

/** Makers of random text. The same seed and the same calls give the same text. */
export function madeUp(seed) {
  let calls = 0;
  const from = (alphabet) => (length) => {
    const bytes = createHash("shake256", { outputLength: length }).update(`${seed} ${calls++}`).digest();
    return Array.from(bytes, (byte) => alphabet[byte % alphabet.length]).join("");
  };
  const hex = from(`${DIGITS}abcdef`);
  const base64url = from(`${DIGITS}${LOWER}${UPPER}-_`);
  const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  return {
    hex,
    base64url,
    digits: from(DIGITS),
    letters: from(LOWER),
    lower: from(DIGITS + LOWER),
    upper: from(DIGITS + UPPER),
    mixed: from(DIGITS + LOWER + UPPER),
    base64: from(`${DIGITS}${LOWER}${UPPER}+/`),
    uuid: () => [8, 4, 4, 4, 12].map(hex).join("-"),
    jwt: () => `${encoded({ alg: "HS256", typ: "JWT" })}.${encoded({ sub: hex(12) })}.${base64url(43)}`,
  };
}
