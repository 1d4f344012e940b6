import { ClientError, Configuration, customFetch, None, tokenRevocation } from "openid-client";
import { HostError } from "../base/errors.js";
import type { Fetch } from "../net/http-client.js";
import type { ProviderAccess } from "./account.js";
import { asHttps, clientFetch } from "./client-fetch.js";
import type { OAuthClient } from "./record.js";
import { ProviderRefusal } from "./requests.js";

/** Runs one of openid-client's requests against `endpoint`. The client's credentials are added by `fetch`. */
export async function throughOpenId<T>(
  { issuer, clientInfo }: OAuthClient,
  { endpoint, fetch, idTokenAlgorithms }: { endpoint: string; fetch: Fetch; idTokenAlgorithms?: string[] },
  request: (configuration: Configuration) => Promise<T>,
): Promise<T> {
  const url = asHttps(endpoint);
  const server = {
    issuer,
    token_endpoint: url,
    device_authorization_endpoint: url,
    revocation_endpoint: url,
    id_token_signing_alg_values_supported: idTokenAlgorithms,
  };
  // A workload has no client id. openid-client insists on one, which `fetch` replaces in any case.
  const configuration = new Configuration(server, clientInfo.clientId || "none", undefined, None());
  configuration[customFetch] = (target, { body }) => fetch(target, { body: String(body) });
  try {
    return await request(configuration);
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    const { cause } = error;
    if (cause instanceof HostError || cause instanceof ProviderRefusal) throw cause;
    const why = cause instanceof Error ? cause.message : error.message;
    throw new HostError("protocol", `The answer from ${endpoint} cannot be used: ${why}.`, { cause: error });
  }
}

/** RFC 7009. */
export function revokeToken(
  access: ProviderAccess,
  client: OAuthClient,
  endpoint: string,
  { token, kind }: { token: string; kind: "access_token" | "refresh_token" },
): Promise<void> {
  return throughOpenId(client, { endpoint, fetch: clientFetch(access, client, endpoint) }, (configuration) =>
    tokenRevocation(configuration, token, { token_type_hint: kind }),
  );
}
