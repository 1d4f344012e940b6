import { unescape as percentDecoded } from "node:querystring";
import type { CookieJar } from "tough-cookie";
import type { Middleware } from "./http-client.js";

/** The least that RFC 6265 asks a client to hold for one site. */
const MOST_COOKIES = 50;
const LONGEST_COOKIE = 4096;
/** A shorter value is a setting, such as a language, and masking it would hide ordinary words. */
const SHORTEST_SECRET = 10;

/** Sends cookies back to the origin that set them, as a load balancer needs. They are kept in memory only. */
export function withCookies(onSecret: (value: string) => void): Middleware {
  // A jar by itself would share cookies between ports and subdomains.
  const jars = new Map<string, Promise<CookieJar>>();
  return (next) => async (url, init) => {
    const { origin, href } = new URL(url);
    const held = await (await jars.get(origin))?.getCookies(href);
    const headers = new Headers(init?.headers);
    if (held?.length) {
      const configured = headers.get("cookie")?.split(/;\s*/) ?? [];
      const kept = configured.filter((pair) => !held.some(({ key }) => pair.startsWith(`${key}=`)));
      headers.set("cookie", [...kept, ...held.map((cookie) => cookie.cookieString())].join("; "));
    }
    const response = await next(url, { ...init, headers });
    const offered = response.headers.getSetCookie().filter((line) => line.length <= LONGEST_COOKIE);
    if (offered.length > 0) {
      const jar = jars.get(origin) ?? createJar();
      jars.set(origin, jar);
      await keep(await jar, offered, href);
    }
    for (const { value } of (await (await jars.get(origin))?.store.getAllCookies()) ?? []) {
      const bare = value.replace(/^"(.*)"$/, "$1");
      for (const spelling of [bare, percentDecoded(bare)]) if (spelling.length >= SHORTEST_SECRET) onSecret(spelling);
    }
    return response;
  };
}

async function createJar(): Promise<CookieJar> {
  const { CookieJar } = await import("tough-cookie");
  return new CookieJar(undefined, { rejectPublicSuffixes: false });
}

async function keep(jar: CookieJar, lines: string[], url: string): Promise<void> {
  for (const line of lines) await jar.setCookie(line, url, { ignoreError: true });
  const oldestFirst = await jar.store.getAllCookies();
  for (const { domain, path, key } of oldestFirst.slice(0, -MOST_COOKIES))
    await jar.store.removeCookie(domain, path, key);
}
