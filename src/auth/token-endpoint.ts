import {
  type DpopSession,
  exchangeAuthorization,
  fetchToken,
  type OAuthClientProvider,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import type { Fetch } from "../net/http-client.js";
import type { ProviderAccess } from "./account.js";
import { asHttps, clientFetch } from "./client-fetch.js";
import { type DpopKey, nowInSeconds, type OAuthClient, TOKEN_TEXT, type Tokens } from "./record.js";
import { ProviderRefusal, positiveField, textField } from "./requests.js";

/** A client, and how it wants its tokens. */
export interface TokenRequester extends OAuthClient {
  /** The key to bind them to. */
  dpopKey?: DpopKey;
  /** Only an identity provider's ID token has a use here. */
  keepsIdToken?: boolean;
}

export const NONCE_NEEDED = "use_dpop_nonce";

export function exchangeCode(
  access: ProviderAccess,
  client: TokenRequester,
  grant: { authorizationCode: string; codeVerifier: string; redirectUri: string },
): Promise<Tokens> {
  return throughSdk(access, client, (options) => exchangeAuthorization(client.issuer, { ...options, ...grant }));
}

export function exchangeRefreshToken(
  access: ProviderAccess,
  client: TokenRequester,
  grant: { refreshToken: string; scope?: string },
): Promise<Tokens> {
  return throughSdk(access, client, (options) => refreshAuthorization(client.issuer, { ...options, ...grant }));
}

/** A grant that needs no person, such as client credentials. */
export function requestTokens(
  access: ProviderAccess,
  client: TokenRequester,
  grant: Record<string, string | undefined>,
): Promise<Tokens> {
  const given = Object.entries(grant).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return throughSdk(access, client, ({ dpop, ...options }) => {
    // These are all that fetchToken reads of a provider.
    const provider: Partial<OAuthClientProvider> = {
      clientMetadata: { redirect_uris: [] },
      clientInformation: () => undefined,
      prepareTokenRequest: () => new URLSearchParams(given),
      dpop: () => dpop,
    };
    return fetchToken(provider as OAuthClientProvider, client.issuer, options);
  });
}

/** The fetch for a client's token endpoint, and the DPoP session that signs its requests. */
export async function tokenFetch(access: ProviderAccess, client: TokenRequester, passedErrors: string[]) {
  const signing = client.dpopKey && (await signWith(client.dpopKey));
  const mend = (answer: JsonObject) => mendTokens(access, client, answer);
  const fetchFn = clientFetch(access, client, client.endpoints.token, { mend, passedErrors, ...signing });
  return { fetchFn, dpop: signing?.session };
}

export function storedTokens(answer: OAuthTokens, { dpopKey }: TokenRequester, issuedAt: number): Tokens {
  return {
    accessToken: answer.access_token,
    refreshToken: answer.refresh_token,
    idToken: answer.id_token,
    issuedAt,
    expiresAt: answer.expires_in && issuedAt + answer.expires_in,
    scope: answer.scope,
    dpopKey,
    isBound: (dpopKey && answer.token_type.toLowerCase() === "dpop") || undefined,
  };
}

async function signWith(key: DpopKey) {
  const { openDpopSession, withFreshProof } = await import("./dpop.js");
  const session = await openDpopSession(key);
  return { session, middleware: [withFreshProof(session)] };
}

function sdkOptions({ issuer, endpoints, clientInfo, resource }: OAuthClient, fetchFn: Fetch, dpop?: DpopSession) {
  const metadata = {
    issuer,
    token_endpoint: asHttps(endpoints.token),
    authorization_endpoint: "",
    response_types_supported: [],
  };
  return { metadata, clientInformation: { client_id: clientInfo.clientId }, resource, dpop, fetchFn };
}

async function throughSdk(
  access: ProviderAccess,
  client: TokenRequester,
  request: (options: ReturnType<typeof sdkOptions>) => Promise<OAuthTokens>,
): Promise<Tokens> {
  // The SDK answers a request for a nonce once, so a second one is a refusal like any other.
  const passedErrors = client.dpopKey ? [NONCE_NEEDED] : [];
  const { fetchFn, dpop } = await tokenFetch(access, client, passedErrors);
  const passingOnce: Fetch = (url, init) => fetchFn(url, init).finally(() => passedErrors.pop());
  const issuedAt = nowInSeconds();
  try {
    return storedTokens(await request(sdkOptions(client, passingOnce, dpop)), client, issuedAt);
  } catch (error) {
    // A provider may demand DPoP of a client even though the MCP server does not mention it.
    if (client.dpopKey || !(error instanceof ProviderRefusal) || error.reason !== "invalid_dpop_proof") throw error;
    const dpopKey = await (await import("./dpop.js")).createDpopKey();
    return throughSdk(access, { ...client, dpopKey }, request);
  }
}

/** Both libraries refuse a whole answer for a null, a number in quotes or a token type that they do not know. */
function mendTokens(access: ProviderAccess, client: TokenRequester, answer: JsonObject): JsonObject {
  // Slack nests a user's token, and calls its type "user".
  const fields = !textField(answer, "access_token") && isObject(answer.authed_user) ? answer.authed_user : answer;
  const [access_token, refresh_token, id_token] = ["access_token", "refresh_token", "id_token"].map((name) =>
    textField(fields, name),
  );
  for (const secret of [access_token, refresh_token, id_token]) if (secret) access.onSecret(secret);
  if (!access_token || !TOKEN_TEXT.test(access_token)) {
    throw new HostError("protocol", `The answer from ${client.endpoints.token} holds no usable access token.`, {
      hint: "Try again later, or tell the server's operator.",
    });
  }
  return {
    access_token,
    refresh_token,
    id_token: client.keepsIdToken ? id_token : undefined,
    token_type: textField(fields, "token_type")?.toLowerCase() === "dpop" ? "DPoP" : "Bearer",
    issued_token_type: textField(fields, "issued_token_type"),
    expires_in: positiveField(fields, "expires_in"),
    scope: Array.isArray(fields.scope) ? fields.scope.map(asText).join(" ") : textField(fields, "scope"),
  };
}
