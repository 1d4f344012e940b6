import type { Account } from "./account.js";
import { enterpriseClient, exchangeIdToken, JWT_BEARER_GRANT, planIdentityLogin } from "./enterprise.js";
import { explainRefusal } from "./explain.js";
import { currentToken } from "./identity-token.js";
import { type LoginPlan, planLogin, recordOf, requesterOf } from "./plan.js";
import type { LoginRecord, Tokens } from "./record.js";
import { requestTokens, type TokenRequester } from "./token-endpoint.js";

/** A login with no person: by client credentials, a workload's token or a ready ID token. */
export async function logInAsMachine(account: Account, previous: LoginRecord | undefined): Promise<LoginRecord> {
  const { clientId = "", identityProvider } = account.settings;
  const plan = await planLogin(account, previous);
  const clientInfo = identityProvider ? await enterpriseClient(account, plan.provider) : { clientId };
  const client = await requesterOf(plan, clientInfo);
  try {
    return recordOf(account, plan, client, await grant(account, plan, client));
  } catch (error) {
    throw explainRefusal(account, error, plan.scope);
  }
}

async function grant(account: Account, { scope }: LoginPlan, client: TokenRequester): Promise<Tokens> {
  const { identityProvider, authorizationParams } = account.settings;
  const token = currentToken(account.settings, account.places);
  if (token) account.onSecret(token);
  if (identityProvider && token) {
    const identityClient = await requesterOf(await planIdentityLogin(account), { clientId: identityProvider.clientId });
    return exchangeIdToken(account, { identityClient, idToken: token, client, scope });
  }
  const proof = token ? { grant_type: JWT_BEARER_GRANT, assertion: token } : { grant_type: "client_credentials" };
  return requestTokens(account, client, { ...authorizationParams, ...proof, scope });
}
