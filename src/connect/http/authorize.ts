import { HostError } from "../../base/errors.js";
import { isObject, parseJson, stableJson } from "../../base/json.js";
import { isSecretName } from "../../base/secrets.js";
import { withCookies } from "../../net/cookies.js";
import type { Fetch } from "../../net/http-client.js";
import { defers } from "../deferred-fields.js";
import type { RemoteLaunch } from "../launch.js";
import type { Credentials } from "./credentials.js";
import { runHeadersHelper } from "./headers-helper.js";

const MOST_ATTEMPTS = 4;

export interface SecretListeners {
  onSecret(secret: string): void;
  onCookie(value: string): void;
}

/** A launch with its deferred fields filled in. */
export interface FilledLaunch {
  readonly latest: RemoteLaunch;
  /** Fills them in again, unless that has been done since `stale`. */
  renew(stale: RemoteLaunch): Promise<RemoteLaunch>;
}

export interface RequestAccess extends SecretListeners {
  filled: FilledLaunch;
}

/** Adds the configured headers, the login and the cookies to each request of one connection, and deals with a refusal. */
export function authorizedFetch(
  fetch: Fetch,
  launch: RemoteLaunch,
  credentials: Credentials | undefined,
  { onSecret, onCookie, filled }: RequestAccess,
): Fetch {
  let helped: Promise<Record<string, string>> | undefined;
  let hasStreamed = false;
  const cookies = withCookies(onCookie);
  return async (url, init = {}) => {
    let mayRenew = true;
    /** Whether a command or the keychain now gives something else under `section`. Each request asks once. */
    const hasChanged = async (used: RemoteLaunch, section: "headers" | "oauth") => {
      if (!defers(launch, section)) return false;
      if (mayRenew) await filled.renew(used);
      mayRenew = false;
      return stableJson(filled.latest[section]) !== stableJson(used[section]);
    };
    for (let attempt = 1; ; attempt++) {
      helped ??= runHeadersHelper(launch);
      const usedHelp = helped;
      const fromHelper = await usedHelp;
      for (const value of Object.values(fromHelper)) onSecret(value.replace(/^\w+ /, ""));
      const used = filled.latest;
      const configured = { ...used.headers, ...fromHelper };
      const login = "authorization" in configured ? undefined : credentials;
      const withFreshSettings = <T>(work: () => Promise<T>) =>
        work().catch(async (error: unknown) => {
          const isRefusal = error instanceof HostError && error.code === "key_refused";
          if (isRefusal && (await hasChanged(used, "oauth"))) return work();
          throw error;
        });
      const sent = login && (await withFreshSettings(() => login.authorization()));
      const headers = new Headers(configured);
      for (const [name, value] of new Headers(init.headers)) headers.set(name, value);

      const response = await fetch(url, {
        ...init,
        headers,
        middleware: [...(sent ? [sent.middleware] : []), cookies, ...(init.middleware ?? [])],
      });
      // The standalone stream of Streamable HTTP is optional. Until it has worked, its refusal says nothing about the login.
      const isStream = init.method === "GET" && headers.has("mcp-protocol-version") && !headers.has("last-event-id");
      hasStreamed ||= isStream && response.ok;
      if ((response.status !== 401 && response.status !== 403) || (isStream && !hasStreamed)) return response;
      const keys = Object.keys(configured).filter(isSecretName);
      // A server that offers no OAuth challenge has refused the key that it was given.
      const isKeyRefused = !login || (keys.length > 0 && !sent && !response.headers.has("www-authenticate"));
      const isFirst401 = response.status === 401 && attempt === 1;
      const hasNewHeaders = isFirst401 && (await hasChanged(used, "headers"));
      if (launch.headersHelper && isFirst401) {
        if (helped === usedHelp) helped = undefined;
      } else if (hasNewHeaders) {
        // The login has not had its turn yet.
        attempt--;
      } else if (isKeyRefused) {
        if (response.status === 403 && keys.length === 0) return response;
        await response.body?.cancel();
        throw keyRefused(response.status, keys);
      } else {
        const refusal = { response, token: sent?.token, attempt, rpcMethod: rpcMethodOf(init) };
        if (attempt === MOST_ATTEMPTS || !(await withFreshSettings(() => login.refused(refusal)))) return response;
      }
      await response.body?.cancel().catch(() => {});
    }
  };
}

function rpcMethodOf({ body }: RequestInit): string | undefined {
  const message = typeof body === "string" ? parseJson(body) : undefined;
  return isObject(message) && typeof message.method === "string" ? message.method : undefined;
}

function keyRefused(httpStatus: number, keys: string[]): HostError {
  if (keys.length === 0) {
    return new HostError("key_refused", `The server wants credentials (HTTP ${httpStatus}), and OAuth is off for it.`, {
      httpStatus,
      hint: 'Add its key under "headers", or remove "oauth": false.',
    });
  }
  const names = keys.map((key) => key.replace(/\b[a-z]/g, (letter) => letter.toUpperCase())).join(" and ");
  return new HostError("key_refused", `The server refused the configured ${names} header (HTTP ${httpStatus}).`, {
    httpStatus,
    hint: "Check that the key is right and has not expired. To log in with OAuth instead, remove the header.",
  });
}
