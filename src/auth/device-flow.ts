import { setTimeout as sleep } from "node:timers/promises";
import { initiateDeviceAuthorization, pollDeviceAuthorizationGrant } from "openid-client";
import { HostError } from "../base/errors.js";
import type { JsonObject } from "../base/json.js";
import { unlessAborted } from "../base/waiting.js";
import type { Fetch } from "../net/http-client.js";
import type { Account } from "./account.js";
import { clientFetch } from "./client-fetch.js";
import { listField, type Provider } from "./discovery.js";
import type { LoginInteraction } from "./interaction.js";
import { throughOpenId } from "./openid.js";
import { nowInSeconds, type Tokens } from "./record.js";
import { ProviderRefusal, positiveField, secureUrl, textField } from "./requests.js";
import { NONCE_NEEDED, storedTokens, type TokenRequester, tokenFetch } from "./token-endpoint.js";

export const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";

const USUAL_INTERVAL_SECONDS = 5;
const LONGEST_WAIT_SECONDS = 1800;
const PASSING_FAILURES = ["unreachable", "timeout", "rate_limited"];

interface DeviceAttempt {
  provider: Provider;
  client: TokenRequester;
  endpoint: string;
  scope: string | undefined;
}

export function deviceEndpoint({ loginCommand }: Account, { metadata, issuer }: Provider): string {
  const endpoint = textField(metadata, "device_authorization_endpoint");
  if (endpoint) return secureUrl(endpoint, "device authorization endpoint");
  throw new HostError("usage", `${issuer} does not offer the device flow.`, {
    hint: `Run: ${loginCommand} --no-browser`,
  });
}

/** RFC 8628. */
export async function deviceGrant(
  account: Account,
  attempt: DeviceAttempt,
  interaction: LoginInteraction,
): Promise<Tokens> {
  const { provider, client, endpoint, scope } = attempt;
  const resource: Record<string, string> = client.resource ? { resource: client.resource } : {};
  const request = { ...account.settings.authorizationParams, ...(scope && { scope }), ...resource };
  const fetch = clientFetch(account, client, endpoint, { mend: (answer) => mendOffer(answer, endpoint) });
  const offer = await throughOpenId(client, { endpoint, fetch }, (configuration) =>
    initiateDeviceAuthorization(configuration, request),
  );
  account.onSecret(offer.device_code);
  const url = new URL(secureUrl(offer.verification_uri, "verification address"));
  await account.http.assertMayVisit(url);
  await interaction.onVisit({ url: url.href, userCode: offer.user_code });

  const expiry = AbortSignal.timeout(Math.ceil(offer.expires_in * 1000));
  const signal = account.signal ? AbortSignal.any([account.signal, expiry]) : expiry;
  const { fetchFn } = await tokenFetch({ ...account, signal }, client, ["authorization_pending", "slow_down"]);
  // openid-client's own wait cannot be interrupted, and would keep the process alive after Ctrl-C.
  const afterInterval: Fetch = async (url, init) => {
    await sleep((offer.interval ?? USUAL_INTERVAL_SECONDS) * 1000, undefined, { signal });
    return fetchFn(url, init);
  };
  const polling = {
    endpoint: client.endpoints.token,
    fetch: patient(afterInterval, client),
    idTokenAlgorithms: listField(provider.metadata, "id_token_signing_alg_values_supported"),
  };
  try {
    const answer = await throughOpenId(client, polling, (configuration) =>
      unlessAborted(
        pollDeviceAuthorizationGrant(configuration, { ...offer, interval: 0 }, resource, { signal }),
        signal,
      ),
    );
    return storedTokens(answer, client, nowInSeconds());
  } catch (error) {
    if (!expiry.aborted) throw error;
    throw new HostError("needs_auth", "The code expired before the login was finished.", {
      hint: `Run: ${account.loginCommand} --device`,
    });
  }
}

/** Google names the address `verification_url`, and some providers send numbers in quotes or leave them out. */
function mendOffer(answer: JsonObject, endpoint: string): JsonObject {
  const [device_code, user_code] = [textField(answer, "device_code"), textField(answer, "user_code")];
  const [verification_uri] = ["verification_uri_complete", "verification_uri", "verification_url"].flatMap(
    (name) => textField(answer, name) ?? [],
  );
  if (!device_code || !user_code || !verification_uri)
    throw new HostError("protocol", `The answer from ${endpoint} lacks a device code, a user code or an address.`);
  const expires_in = Math.min(positiveField(answer, "expires_in") ?? Infinity, LONGEST_WAIT_SECONDS);
  const interval = positiveField(answer, "interval");
  return { device_code, user_code, verification_uri, expires_in, interval: interval && Math.max(1, interval) };
}

/** Polling goes on through a short outage, and the next poll carries a nonce that was asked for. */
function patient(fetch: Fetch, { dpopKey }: TokenRequester): Fetch {
  const goOn = (error: string) => Response.json({ error }, { status: 400 });
  return (url, init) =>
    fetch(url, init).catch((error: unknown) => {
      if (error instanceof HostError && PASSING_FAILURES.includes(error.code)) return goOn("slow_down");
      if (dpopKey && error instanceof ProviderRefusal && error.reason === NONCE_NEEDED)
        return goOn("authorization_pending");
      throw error;
    });
}
