import { HostError } from "../base/errors.js";
import { type Account, hasSecretFor, identityAccess, isMachine, type ProviderAccess, tokensOf } from "./account.js";
import { exchangeIdToken } from "./enterprise.js";
import { explainRefusal } from "./explain.js";
import { logInAsMachine } from "./machine.js";
import {
  clientOf,
  hasExpired,
  type IdentityLogin,
  idTokenOf,
  type LoginRecord,
  type OAuthClient,
  type Tokens,
} from "./record.js";
import { CLIENT_REFUSALS, ProviderRefusal } from "./requests.js";
import { exchangeRefreshToken, type TokenRequester } from "./token-endpoint.js";

type Save = (next: LoginRecord) => Promise<void>;

/** Refusals after which a refresh token will never work again. The last two are GitHub's and Slack's. */
const GRANT_ENDED = ["invalid_grant", "bad_refresh_token", "invalid_refresh_token"];

/**
 * Replaces `stale` under one lock across re-read, refresh and save, so a rotating refresh token is spent once.
 * Undefined when there is nothing to renew with.
 */
export function renew(account: Account, stale: Tokens | undefined): Promise<Tokens | undefined> {
  return account.store.locked(account, async (record, save) => {
    const stored = tokensOf(account, record);
    const isPeers = stored && (stored.accessToken !== stale?.accessToken || stored.issuedAt !== stale.issuedAt);
    if (isPeers && !hasExpired(stored)) return stored;
    if (isMachine(account)) {
      const fresh = await logInAsMachine(account, record);
      await save({ ...fresh, wanted: record?.wanted });
      return fresh.tokens;
    }
    const client = record && clientOf(record);
    if (!record || !stored || !client || !(stored.refreshToken || record.identity)) return undefined;
    assertHasSecret(account, account, client);
    // A rotating token must not be spent if its successor could not be saved, as on a full disk.
    await save(record);
    try {
      const requester = { ...client, dpopKey: stored.dpopKey };
      if (record.identity) return await renewByIdentity(account, record, record.identity, requester, save);
      const tokens = await refresh(account, requester, stored, record.requestedScope);
      await save({ ...record, tokens });
      return tokens;
    } catch (error) {
      throw await renewalFailure(account, record, error, save);
    }
  });
}

/** The identity provider is asked each time, so that an administrator's decision takes effect. */
async function renewByIdentity(
  account: Account,
  record: LoginRecord,
  stored: IdentityLogin,
  client: TokenRequester,
  save: Save,
): Promise<Tokens | undefined> {
  const access = identityAccess(account, stored.issuer);
  assertHasSecret(account, access, stored);
  let identity = stored;
  if (!idTokenOf(identity) && identity.tokens.refreshToken) {
    const requester = { ...identity, dpopKey: identity.tokens.dpopKey, keepsIdToken: true };
    identity = { ...identity, tokens: await refresh(access, requester, identity.tokens, identity.requestedScope) };
    await save({ ...record, identity });
  }
  const idToken = identity === stored ? idTokenOf(identity) : identity.tokens.idToken;
  if (!idToken) return undefined;
  const exchange = { identityClient: identity, idToken, client, scope: record.requestedScope };
  const tokens = await exchangeIdToken(account, exchange).catch((error: unknown) => {
    // This refusal says nothing of the identity provider's refresh token, which is kept.
    throw explainRefusal(account, error, record.requestedScope);
  });
  await save({ ...record, identity, tokens });
  return tokens;
}

/** Entra refuses a refresh without the scope, and other providers refuse one with it. So it is sent only if need be. */
async function refresh(access: ProviderAccess, client: TokenRequester, stored: Tokens, requestedScope?: string) {
  const { refreshToken = "" } = stored;
  const scope = requestedScope ?? stored.scope;
  const fresh = await exchangeRefreshToken(access, client, { refreshToken }).catch((first: unknown) => {
    if (!scope || !(first instanceof ProviderRefusal) || CLIENT_REFUSALS.includes(first.reason)) throw first;
    return exchangeRefreshToken(access, client, { refreshToken, scope }).catch((second: unknown) => {
      throw second instanceof ProviderRefusal && !GRANT_ENDED.includes(second.reason) ? first : second;
    });
  });
  return { ...fresh, refreshToken: fresh.refreshToken ?? refreshToken, scope: fresh.scope ?? stored.scope };
}

function assertHasSecret({ loginCommand }: Account, access: ProviderAccess, { clientInfo }: OAuthClient): void {
  if (!clientInfo.needsConfig || hasSecretFor(access, clientInfo.clientId)) return;
  throw new HostError(
    "needs_auth",
    `The login was made as the client "${clientInfo.clientId}", whose secret this entry lacks.`,
    { hint: `Add that client under "oauth". Or, to replace the login, run: ${loginCommand}` },
  );
}

/** Forgets what the provider says will never work again, and gives the error to show. */
async function renewalFailure(account: Account, record: LoginRecord, error: unknown, save: Save): Promise<unknown> {
  if (error instanceof HostError && error.code !== "storage")
    return error.with({ message: `The login could not be refreshed, and is kept. ${error.message}` });
  if (!(error instanceof ProviderRefusal)) return error;
  const { clientInfo, identity } = record;
  const ended = { ...record, loginId: undefined, tokens: undefined, identity: undefined };
  if (CLIENT_REFUSALS.includes(error.reason)) {
    if (identity)
      return explainRefusal(identityAccess(account, identity.issuer), error, undefined, "oauth.identityProvider");
    if (account.settings.clientId === clientInfo?.clientId || clientInfo?.needsConfig)
      return explainRefusal(account, error);
    await save({ ...ended, clientInfo: undefined });
  } else if (GRANT_ENDED.includes(error.reason)) await save(ended);
  return new HostError("needs_auth", `The login server would not refresh the login (${error.message}).`, {
    hint: `Run: ${account.loginCommand}`,
  });
}
