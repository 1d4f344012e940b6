import { HostError } from "../../base/errors.js";
import { isObject, parseJson } from "../../base/json.js";
import { isSecretName } from "../../base/secrets.js";
import { withCookies } from "../../net/cookies.js";
import type { Fetch } from "../../net/http-client.js";
import type { RemoteLaunch } from "../launch.js";
import type { Credentials } from "./credentials.js";
import { runHeadersHelper } from "./headers-helper.js";

const MOST_ATTEMPTS = 4;

export interface SecretListeners {
  onSecret(secret: string): void;
  onCookie(value: string): void;
}

/** Adds the configured headers, the login and the cookies to each request of one connection, and deals with a refusal. */
export function authorizedFetch(
  fetch: Fetch,
  launch: RemoteLaunch,
  credentials: Credentials | undefined,
  { onSecret, onCookie }: SecretListeners,
): Fetch {
  let helped: Promise<Record<string, string>> | undefined;
  let hasStreamed = false;
  const cookies = withCookies(onCookie);
  return async (url, init = {}) => {
    for (let attempt = 1; ; attempt++) {
      helped ??= runHeadersHelper(launch);
      const usedHelp = helped;
      const fromHelper = await usedHelp;
      for (const value of Object.values(fromHelper)) onSecret(value.replace(/^\w+ /, ""));
      const configured = { ...launch.headers, ...fromHelper };
      const login = "authorization" in configured ? undefined : credentials;
      const sent = await login?.authorization();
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
      if (launch.headersHelper && response.status === 401 && attempt === 1) {
        if (helped === usedHelp) helped = undefined;
      } else if (isKeyRefused) {
        if (response.status === 403 && keys.length === 0) return response;
        await response.body?.cancel();
        throw keyRefused(response.status, keys);
      } else {
        const refusal = { response, token: sent?.token, attempt, rpcMethod: rpcMethodOf(init) };
        if (attempt === MOST_ATTEMPTS || !(await login.refused(refusal))) return response;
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
