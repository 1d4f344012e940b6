/** A whole number with commas. `toLocaleString` would load 7 MB of locale data for it. */
export function figure(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** `String` for a value from outside. That throws for some JSON, such as {"toString": 0} or a very deep array. */
export function asText(value: unknown): string {
  try {
    return String(value);
  } catch {
    return String({});
  }
}

export function count(amount: number, noun: string): string {
  return `${figure(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** One word as a person would type it in a POSIX shell. Placeholders stay readable. */
export function shellWord(word: string): string {
  const bare = word.replace(/\{(?:env|file):[\w:./~-]+\}|<env:\w+>/g, "_");
  return /^[\p{L}\p{N}_@%+=:,./~-]+$/u.test(bare) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}
