import { lookup } from "node:dns/promises";
import { STATUS_CODES } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fetch, type RequestInit as UndiciInit } from "undici";
import { HostError } from "../base/errors.js";
import type { Env } from "../base/places.js";
import type { Tap } from "../base/traffic.js";
import { type AddressScope, addressScopeOf, mayReferTo } from "./addresses.js";
import { networkFailure } from "./failures.js";
import { Routes, steeringRefused } from "./routes.js";
import type { TlsSettings } from "./tls.js";

export type Fetch = (url: string | URL, init?: FetchInit) => Promise<Response>;
export type Middleware = (next: Fetch) => Fetch;

export interface FetchInit extends RequestInit {
  /** Runs around every request that is really sent, so also after a redirect or HTTP 429. The first is outermost. */
  middleware?: Middleware[];
}

export interface HttpOptions {
  /** The MCP server's URL. */
  url: string;
  env: Env;
  tls?: TlsSettings;
  /** URLs that the user configured, which metadata may therefore point to wherever they are. */
  configuredUrls?: string[];
  /** Throws if the server must not redirect to this URL of its own origin. */
  checkRedirect?: (target: URL) => void;
  /** The longest total wait for Retry-After. */
  patienceMs: number;
  tap?: Tap;
}

const MOST_REDIRECTS = 5;
const MOST_RETRIES = 3;
const REDIRECTS = [301, 302, 303, 307, 308];

/** The one way out to the network for a server and its login. Failures are thrown as HostErrors that name the cause. */
export class HttpClient {
  private readonly routes: Routes;
  private readonly server: URL;
  private serverReach: Promise<AddressScope> | undefined;

  constructor(private readonly options: HttpOptions) {
    this.routes = new Routes(options.env, options.tls ?? {});
    this.server = new URL(options.url);
  }

  /** For MCP traffic, which carries credentials and so never leaves the server's origin. */
  readonly fetchServer: Fetch = (url, init = {}) =>
    this.follow(new URL(url), init, async (target, status) => {
      const keepsMethod = status === undefined || status >= 307 || (init.method ?? "GET") === "GET";
      if (target.origin === this.server.origin && keepsMethod) {
        if (status !== undefined) this.options.checkRedirect?.(target);
        return "loopback";
      }
      const why = keepsMethod
        ? "is another origin, so the entry's headers would leak"
        : `would turn the request into a GET (HTTP ${status})`;
      throw new HostError("unreachable", `The server redirects to ${target.origin}${target.pathname}, which ${why}.`, {
        httpStatus: status,
        hint: 'If that is the right address, put it in the entry\'s "url".',
      });
    });

  /** For discovery, registration and tokens: only a GET follows redirects, and metadata cannot steer it inward. */
  readonly fetchOAuth: Fetch = (url, init = {}) =>
    this.follow(new URL(url), init, (target, status) => {
      if (status === undefined || (init.method ?? "GET") === "GET") return this.assertMayVisit(target);
      throw new HostError("protocol", `The login server redirected a request to ${target.origin}${target.pathname}.`, {
        httpStatus: status,
        hint: "Requests that carry credentials are never redirected. Its metadata should name the final address.",
      });
    });

  /** Throws if a server's metadata may not send us to this URL. Otherwise gives how far inward its addresses may be. */
  async assertMayVisit(target: URL): Promise<AddressScope> {
    const known = [this.options.url, ...(this.options.configuredUrls ?? [])];
    if (known.some((url) => URL.canParse(url) && new URL(url).origin === target.origin)) return "loopback";
    this.serverReach ??= resolveReach(this.server.hostname);
    const reach = await this.serverReach;
    if (!mayReferTo(reach, addressScopeOf(target.hostname))) throw steeringRefused(target.host);
    return reach;
  }

  close(): Promise<void> {
    return this.routes.close();
  }

  private async follow(
    first: URL,
    init: FetchInit,
    permit: (target: URL, redirect?: number) => Promise<AddressScope>,
  ): Promise<Response> {
    let [url, status]: [URL, number | undefined] = [first, undefined];
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const headers = new Headers(init.headers);
      if (url.origin !== first.origin) headers.delete("authorization");
      const response = await this.sendPatiently(url, { ...init, headers }, await permit(url, status));
      const location = response.headers.get("location");
      if (!REDIRECTS.includes(response.status) || !location || !URL.canParse(location, url.href)) return response;
      await response.body?.cancel();
      [url, status] = [new URL(location, url), response.status];
    }
    throw new HostError("unreachable", `${first.origin} redirects more than ${MOST_REDIRECTS} times.`, {
      hint: "Check the URL.",
    });
  }

  private async sendPatiently(
    url: URL,
    { middleware = [], ...init }: FetchInit,
    deepest: AddressScope,
  ): Promise<Response> {
    const send = middleware.reduceRight<Fetch>(
      (next, wrap) => wrap(next),
      (_url, changed = {}) => this.send(url, changed, deepest),
    );
    let patience = this.options.patienceMs;
    for (let retries = 0; ; retries++) {
      const response = await send(url, init);
      if (response.status !== 429) return response;
      await response.body?.cancel();
      const wait = retryAfterMs(response.headers.get("retry-after"), Date.now()) ?? 500 * 2 ** retries;
      patience -= wait;
      if (retries === MOST_RETRIES || patience <= 0) {
        const hint = `Try again in ${Math.max(1, Math.ceil(wait / 1000))} s.`;
        throw new HostError("rate_limited", `Rate limited by ${url.origin} (HTTP 429).`, { httpStatus: 429, hint });
      }
      await sleep(wait, undefined, { signal: init.signal ?? undefined });
    }
  }

  private async send(url: URL, init: RequestInit, deepest: AddressScope): Promise<Response> {
    const dispatcher = this.routes.dispatcherFor(url, deepest);
    try {
      const headers = [...new Headers(init.headers)];
      const response = await fetch(url, { ...(init as UndiciInit), headers, redirect: "manual", dispatcher });
      this.options.tap?.({
        kind: "http",
        owner: "shared",
        text: `${init.method ?? "GET"} ${url.origin}${url.pathname} → ${response.status} ${STATUS_CODES[response.status] ?? ""}`,
      });
      return withRestoredChallenge(response as unknown as Response);
    } catch (error) {
      if (init.signal?.aborted) throw error;
      throw networkFailure(error, url, this.routes.hasProxyFor(url));
    }
  }
}

/** Amazon's API Gateway and Lambda URLs rename the challenge header of the server behind them. */
function withRestoredChallenge(response: Response): Response {
  const { status, statusText, body } = response;
  const challenge = response.headers.get("x-amzn-remapped-www-authenticate");
  if (!challenge || (status !== 401 && status !== 403) || response.headers.has("www-authenticate")) return response;
  return new Response(body, { status, statusText, headers: [...response.headers, ["www-authenticate", challenge]] });
}

export function retryAfterMs(header: string | null, now: number): number | undefined {
  if (!header) return undefined;
  const wait = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** The outermost of a host's addresses. A name that only the proxy can resolve counts as public. */
async function resolveReach(host: string): Promise<AddressScope> {
  if (addressScopeOf(host) !== "public") return addressScopeOf(host);
  const reaches = (await lookup(host, { all: true }).catch(() => [])).map(({ address }) => addressScopeOf(address));
  if (reaches.length === 0 || reaches.includes("public")) return "public";
  return reaches.includes("private") ? "private" : "loopback";
}
