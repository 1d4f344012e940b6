import { posix } from "node:path";

const ESCAPES = /(%[\da-f]{2})+/gi;
/** A proxy and the server behind it may each decode once. */
const MOST_DECODINGS = 3;

export function decodedOnce(text: string): string {
  return text.replace(ESCAPES, (escapes) => Buffer.from(escapes.replaceAll("%", ""), "hex").toString());
}

export function percentDecoded(text: string): string {
  let decoded = text;
  for (let pass = 0; pass < MOST_DECODINGS && decoded.includes("%"); pass++) decoded = decodedOnce(decoded);
  return decoded;
}

/** The spelling that equivalent URLs share: escapes are decoded, but for those that would change the meaning. */
export function canonicalUrl(url: string): string {
  return url.replace(/(%[89a-f][\da-f])+|%[0-7][\da-f]/gi, (escapes) => {
    const text = decodedOnce(escapes);
    return /^[\w.~-]$|^[^\0-\x7f\ufffd]+$/.test(text) ? text : escapes.toUpperCase();
  });
}

/** A URL's glob as `canonicalUrl` would spell it, with a literal host in lower case and without its default port. */
export function canonicalGlob(glob: string): string {
  const origin = (text: string) => (URL.canParse(text) ? new URL(text).origin : text);
  return canonicalUrl(glob.replace(/^https?:\/\/[^/*?{}[\]()!@]+(?=\/|$)/i, origin));
}

/** The path to which a web server may reduce this one. */
export function barePath(path: string): string {
  const decoded = percentDecoded(path.replace(/[?#].*/s, ""));
  return posix.normalize(decoded.replaceAll("\\", "/").replace(/;[^/]*/g, ""));
}

/** The same place, without the parts that can be added to any URL. */
export function bareUrls(href: string): string[] {
  const { protocol, host, pathname } = new URL(href);
  const origin = `${protocol}//${host.replace(/\.(?=:|$)/, "")}`;
  const path = barePath(pathname);
  return [origin + pathname, origin + path, origin + (path.endsWith("/") ? path.slice(0, -1) : `${path}/`)];
}
