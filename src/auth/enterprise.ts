import { requestJwtAuthorizationGrant } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { type Account, identityAccess } from "./account.js";
import { asHttps, clientFetch } from "./client-fetch.js";
import { clientSource, obtainClient } from "./clients.js";
import { discoverIssuer, type Provider } from "./discovery.js";
import type { LoginPlan } from "./plan.js";
import type { ClientInfo, OAuthClient, Tokens } from "./record.js";
import { ProviderRefusal, textField } from "./requests.js";
import { OFFLINE_ACCESS, offersOfflineAccess, scopeUnion, withoutOfflineAccess } from "./scopes.js";
import { requestTokens, type TokenRequester } from "./token-endpoint.js";

// Enterprise-managed authorization: the company's identity provider trades an ID token for a grant, which the MCP
// server's login server trades for an access token.

export const JWT_BEARER_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const ID_JAG = "urn:ietf:params:oauth:token-type:id-jag";

/** The OpenID Connect login that gives the ID token. */
export async function planIdentityLogin(account: Account): Promise<LoginPlan> {
  const { issuer = "", scope } = account.settings.identityProvider ?? {};
  const provider = await discoverIssuer(account, issuer);
  const usual = offersOfflineAccess(provider.metadata) ? OFFLINE_ACCESS : undefined;
  return { provider, scope: scopeUnion("openid", scope ?? usual), keepsIdToken: true };
}

/** The identity provider names the client in its grant, so one that is registered on the spot would not do. */
export function enterpriseClient(account: Account, provider: Provider): Promise<ClientInfo> {
  if (clientSource(account, provider) !== "dynamic")
    return obtainClient(account, provider, { grantType: JWT_BEARER_GRANT, scope: undefined });
  throw new HostError("config", `${provider.issuer} does not take client metadata documents.`, {
    hint: 'Under "oauth", set "clientId" to the client that your administrator registered there.',
  });
}

interface Exchange {
  /** Our client at the identity provider. */
  identityClient: OAuthClient;
  idToken: string;
  /** Our client at the MCP server's login server. */
  client: TokenRequester;
  scope: string | undefined;
}

export async function exchangeIdToken(account: Account, exchange: Exchange): Promise<Tokens> {
  const scope = withoutOfflineAccess(exchange.scope);
  const assertion = await requestGrant(account, { ...exchange, scope });
  return requestTokens(account, exchange.client, { grant_type: JWT_BEARER_GRANT, assertion });
}

async function requestGrant(account: Account, { identityClient, idToken, client, scope }: Exchange): Promise<string> {
  const endpoint = identityClient.endpoints.token;
  const fetchFn = clientFetch(identityAccess(account, identityClient.issuer), identityClient, endpoint, {
    mend(answer) {
      const grant = textField(answer, "access_token");
      if (grant) account.onSecret(grant);
      // Any other kind of token is good at the identity provider itself, and so must not be passed on.
      if (grant && answer.issued_token_type === ID_JAG) return { access_token: grant, issued_token_type: ID_JAG };
      throw new HostError("protocol", `The answer from ${endpoint} holds no identity assertion grant.`, {
        hint: "Ask your administrator whether the identity provider offers enterprise-managed authorization.",
      });
    },
  });
  try {
    const { jwtAuthGrant } = await requestJwtAuthorizationGrant({
      tokenEndpoint: asHttps(endpoint),
      clientId: identityClient.clientInfo.clientId,
      audience: client.issuer,
      resource: client.resource ?? account.serverUrl,
      idToken,
      scope,
      fetchFn,
    });
    return jwtAuthGrant;
  } catch (error) {
    if (!(error instanceof ProviderRefusal)) throw error;
    const message = `The identity provider ${identityClient.issuer} refused access to this server (${error.message}).`;
    const fix = 'Check "oauth.identityProvider", and ask your administrator whether you may use this server.';
    if (account.machine) throw new HostError("key_refused", message, { hint: fix });
    throw new HostError("needs_auth", message, { hint: `${fix} Then run: ${account.loginCommand}` });
  }
}
