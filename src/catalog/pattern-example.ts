// A server's regular expression could run for ever, so it is read here and never run. Only its single characters are.

const TOKEN =
  /\\[pPu]\{[^}]*\}|\\u\w{4}|\\x\w\w|\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?(?:P?<\w+>|<?[=!]|[a-z]*:?))?|\{\d+,?\d*\}\??|[*+?]\??|./gsu;
const QUANTIFIER = /^(?:([*+?])|\{(\d+)(,?)(\d*)\})\??$/;
const PRINTABLE = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)).join("");
/** In the order of preference. With ones for its digits, a date is a real one. */
const CHARACTERS = [...`a1A0x-_.${PRINTABLE}`];
const LONGEST_PATTERN = 2000;

/** A short text of `least` to `most` characters that matches, if one is found. Lookarounds are not taken into account. */
export function textMatching(pattern: string, least: number, most: number): string | undefined {
  if (pattern.length > LONGEST_PATTERN) return undefined;
  const tokens = pattern.match(TOKEN) ?? [];
  const shortest = spell(tokens, 0, most);
  if (shortest === undefined) return undefined;
  const wanted = Math.min(Math.max(least, 1), most);
  const text = shortest.length < wanted ? spell(tokens, wanted - shortest.length, most) : shortest;
  if (text === undefined || text.length >= least) return text;
  return pattern.endsWith("$") ? undefined : text.padEnd(least, "a");
}

/** Takes the first alternative and the fewest repeats, with `spare` more characters where they fit. */
function spell(tokens: string[], spare: number, most: number): string | undefined {
  let at = 0;
  let left = spare;
  const alternatives = (): string | undefined => {
    let text = sequence();
    const afterFirst = left;
    while (tokens[at++] === "|") {
      const other = sequence();
      text ??= other;
    }
    left = afterFirst;
    return text;
  };
  const sequence = (): string | undefined => {
    let text: string | undefined = "";
    for (let token = tokens[at]; token !== undefined && token !== "|" && token !== ")"; token = tokens[at]) {
      at++;
      const before = left;
      const inner = token.startsWith("(") ? alternatives() : characterFor(token);
      const unit = /^\(\?<?[=!]/.test(token) ? "" : inner;
      const [fewest, limit] = repeatsOf(tokens[at] ?? "") ?? [1, 1];
      if (QUANTIFIER.test(tokens[at] ?? "")) at++;
      if (fewest === 0 || unit === "") left = before;
      const extra = unit ? Math.min(limit - fewest, Math.ceil(Math.max(0, left) / unit.length)) : 0;
      left -= extra * (unit?.length ?? 0);
      const times = fewest + extra;
      if (times === 0 || unit === "" || text === undefined) continue;
      text = unit === undefined || text.length + unit.length * times > most ? undefined : text + unit.repeat(times);
    }
    return text;
  };
  return alternatives();
}

function repeatsOf(token: string): [number, number] | undefined {
  const [match, sign, from, comma, to] = QUANTIFIER.exec(token) ?? [];
  if (match === undefined) return undefined;
  if (sign) return [sign === "+" ? 1 : 0, sign === "?" ? 1 : Number.POSITIVE_INFINITY];
  return [Number(from), Number(comma ? to || Number.POSITIVE_INFINITY : from)];
}

function characterFor(token: string): string | undefined {
  if (/^(\^|\$|\\[bBAZz])$/.test(token)) return "";
  if (!/^[\\[.]/.test(token)) return token;
  try {
    const single = new RegExp(token, /\\[pPu]\{/.test(token) ? "u" : "");
    return CHARACTERS.find((character) => single.test(character));
  } catch {
    return undefined;
  }
}
