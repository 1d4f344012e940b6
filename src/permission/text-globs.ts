import picomatch from "picomatch";
import { matchesWildcard } from "../base/wildcard.js";
import { LONGEST_PATH } from "./disk.js";
import type { Outcome } from "./evaluate.js";
import { barePath, bareUrls, canonicalGlob, canonicalUrl, percentDecoded } from "./urls.js";

export const LINE_BREAK = /[\n\r\u2028\u2029]/;
/** Text that no server trims, splits, decodes or normalises. */
const PLAIN_WORDS = /^\w(?:[\w .,-]*\w)?$/;
const GOES_UP = /(^|[/\\])\.\.([/\\;]|$)/;

/** A text in the spellings that globs are held against. Each is worked out once, however many rules there are. */
export class Text {
  private asUrl: Text | undefined;
  private knownOthers: string[] | undefined;
  readonly goesUp: boolean;
  readonly hasLines: boolean;

  constructor(
    readonly value: string,
    private readonly href?: string,
  ) {
    this.goesUp = GOES_UP.test(percentDecoded(value));
    this.hasLines = LINE_BREAK.test(value);
  }

  get url(): Text {
    const href = !this.asUrl && URL.canParse(this.value) ? new URL(this.value).href : undefined;
    this.asUrl ??= href === undefined ? this : new Text(canonicalUrl(href), href);
    return this.asUrl;
  }

  /** What a server may read in its place. */
  get others(): string[] {
    if (!this.knownOthers) {
      const { value, href } = this;
      if (!href && PLAIN_WORDS.test(value)) return [value];
      const lines = value.split(LINE_BREAK).map((line) => line.trim());
      const urls = href ? [href, ...bareUrls(href)] : value.startsWith("/") ? [barePath(value)] : [];
      const all = [...lines, ...urls].flatMap((text) => [text, percentDecoded(text)]);
      this.knownOthers = [...new Set(all.map((text) => text.normalize()))];
    }
    return this.knownOthers;
  }
}

/** A near match is `unknown`: enough for a rule that tightens, never for one that allows. */
export function textGlob(written: string): (text: Text) => Outcome {
  const isUrl = written.includes("://");
  const glob = isUrl ? canonicalGlob(written) : written;
  const hasSlash = glob.includes("/");
  // A regular expression would take too long over a long text.
  const isPlain = !/[/\\()[\]{}]/.test(glob);
  const compile = (pattern: string): ((part: string) => boolean) =>
    isPlain
      ? (part) => matchesWildcard(pattern, part)
      : // In a pattern without slashes, * crosses them.
        picomatch(pattern, { dot: true, bash: !hasSlash });
  const fold = (text: string) => (isUrl ? text.toLowerCase() : text);
  const matches = compile(glob);
  const loose = fold((isUrl ? percentDecoded(glob) : glob).normalize());
  const matchesLoosely = loose === glob ? matches : compile(loose);
  return (given) => {
    const text = isUrl ? given.url : given;
    if ((hasSlash && text.goesUp) || (!isPlain && text.value.length > LONGEST_PATH)) return "unknown";
    if (text.value === glob || matches(text.value)) return text.goesUp || text.hasLines ? "unknown" : "match";
    const isNear = (part: string) => matchesLoosely(part) || matchesWildcard(loose, part);
    return text.others.some((part) => isNear(fold(part))) ? "unknown" : "miss";
  };
}
