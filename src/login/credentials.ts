import { type Account, machineId } from "../auth/account.js";
import { LoginStore } from "../auth/store.js";
import { TokenSource } from "../auth/token-source.js";
import type { Places } from "../base/places.js";
import type { Tap } from "../base/traffic.js";
import type { SecretListeners } from "../connect/http/authorize.js";
import type { HttpAccess } from "../connect/http/channel.js";
import { serverWords } from "../connect/http/server-words.js";
import type { RemoteLaunch } from "../connect/launch.js";
import { HttpClient } from "../net/http-client.js";
import type { Redactor } from "../output/redact.js";
import { assertMayRedirect } from "../permission/admission.js";

export interface AccessOptions {
  places: Places;
  redactor: Redactor;
  tap?: Tap;
}

/** Joins the HTTP layer and the login of one remote server. The caller closes `http`. */
export function httpAccess(launch: RemoteLaunch, options: AccessOptions): HttpAccess {
  const http = httpClientFor(launch, options);
  const credentials = launch.oauth ? new TokenSource(accountOf(launch, http, options)) : undefined;
  return { http, credentials, ...maskingIn(options.redactor) };
}

function maskingIn(redactor: Redactor): SecretListeners {
  return { onSecret: (secret) => redactor.add(secret), onCookie: (value) => redactor.addRecent(value) };
}

export function httpClientFor(launch: RemoteLaunch, { tap }: AccessOptions): HttpClient {
  const { url, env, tls, oauth, timeouts, serverLists } = launch;
  const configuredUrls = oauth
    ? [oauth.authServerMetadataUrl, oauth.issuer, oauth.identityProvider?.issuer].filter((url) => url !== undefined)
    : [];
  const patienceMs = Math.min(timeouts.startup, timeouts.idle);
  const checkRedirect = serverLists && ((target: URL) => assertMayRedirect(serverLists, url, target));
  return new HttpClient({ url, env, tls, configuredUrls, checkRedirect, patienceMs, tap });
}

export function accountOf(launch: RemoteLaunch, http: HttpClient, { places, redactor }: AccessOptions): Account {
  const { onSecret, onCookie } = maskingIn(redactor);
  const settings = launch.oauth || {};
  return {
    name: launch.name,
    serverUrl: launch.url,
    target: launch.target,
    settings,
    machine: machineId({ settings }),
    loginCommand: `mcp auth ${serverWords(launch)}`,
    places,
    store: new LoginStore(places, onSecret),
    http,
    onSecret,
    probe: async (signal) => (await import("./probe.js")).probeChallenge(launch, { http, onSecret, onCookie }, signal),
  };
}
