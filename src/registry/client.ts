import { cancelled, HostError, messageOf } from "../base/errors.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import { megabytes } from "../base/limits.js";
import type { Env } from "../base/places.js";
import type { Tap } from "../base/traffic.js";
import { readBody } from "../connect/http/bodies.js";
import { HttpClient } from "../net/http-client.js";
import { readListing, type ServerListing } from "./listing.js";

const PAGE_SIZE = 100;
const MOST_PAGES = 10;
const LONGEST_ANSWER = 8 * 1024 * 1024;
const TIMEOUT_MS = 30_000;
const CHECK_SETTING = 'Try again later, or check "registry" in your config.';

export interface RegistryOptions {
  env: Env;
  signal: AbortSignal;
  timeoutMs?: number;
  tap?: Tap;
}

/** Reads version 0.1 of the MCP registry's API. It sends no credentials. */
export class RegistryClient {
  private readonly http: HttpClient;
  readonly base: URL;

  constructor(
    url: string,
    private readonly options: RegistryOptions,
  ) {
    this.base = new URL(url);
    this.http = new HttpClient({ url, env: options.env, patienceMs: 5000, tap: options.tap });
  }

  /** The latest version of each server whose name holds `word`. */
  async search(word: string): Promise<{ listings: ServerListing[]; isCut: boolean }> {
    const listings: ServerListing[] = [];
    let cursor = "";
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const query = { search: word, version: "latest", limit: String(PAGE_SIZE), ...(cursor && { cursor }) };
      const page = await this.get("servers", query);
      const rows = page?.servers === null ? [] : page?.servers;
      if (!Array.isArray(rows)) throw this.notUnderstood();
      for (const row of rows) {
        const listing = readListing(row);
        if (listing) listings.push(listing);
      }
      const next = isObject(page?.metadata) ? page.metadata.nextCursor : undefined;
      if (typeof next !== "string" || next === "" || next === cursor) return { listings, isCut: false };
      cursor = next;
    }
    return { listings, isCut: true };
  }

  async listing(name: string, version = "latest"): Promise<ServerListing> {
    const row = await this.get(`servers/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}`);
    if (!row) {
      const what = version === "latest" ? "server" : `version ${version} of`;
      throw new HostError("unknown_name", `The registry has no ${what} "${name}".`, {
        hint: `To look for it, run: mcp search ${name.split("/")[1]}`,
      });
    }
    const listing = readListing(row);
    if (!listing) throw this.notUnderstood();
    if (listing.name.toLowerCase() !== name.toLowerCase() || (version !== "latest" && listing.version !== version))
      throw new HostError("protocol", `The registry answered with another server or version than ${name}@${version}.`);
    return listing;
  }

  close(): Promise<void> {
    return this.http.close();
  }

  /** Undefined for HTTP 404. */
  private async get(path: string, query: Record<string, string> = {}): Promise<JsonObject | undefined> {
    const { signal, timeoutMs = TIMEOUT_MS } = this.options;
    const url = new URL(this.base);
    url.pathname = `${url.pathname.replace(/(\/v0\.1)?\/*$/, "")}/v0.1/${path}`;
    for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
    const deadline = AbortSignal.timeout(timeoutMs);
    const init = { headers: { accept: "application/json" }, signal: AbortSignal.any([signal, deadline]) };
    let response: Response;
    let body: string;
    try {
      response = await this.http.fetchOAuth(url, init);
      body = await readBody(response, LONGEST_ANSWER);
    } catch (cause) {
      if (signal.aborted) throw cancelled();
      if (deadline.aborted) throw this.failure("timeout", `did not answer in ${timeoutMs} ms.`);
      if (cause instanceof HostError && cause.code === "limit")
        throw this.failure("limit", `sent an answer over the limit of ${megabytes(LONGEST_ANSWER)}.`);
      throw this.failure("unreachable", `cannot be read. ${messageOf(cause)}`);
    }
    if (response.status === 404) return undefined;
    if (!response.ok) throw this.failure("unreachable", `answered with HTTP ${response.status}.`);
    const answer = parseJson(body);
    if (!isObject(answer)) throw this.notUnderstood();
    return answer;
  }

  private notUnderstood(): HostError {
    return this.failure("protocol", "did not answer as an MCP registry does.");
  }

  private failure(code: HostError["code"], what: string): HostError {
    return new HostError(code, `The registry at ${this.base.origin} ${what}`, { hint: CHECK_SETTING });
  }
}
