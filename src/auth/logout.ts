import { messageOf } from "../base/errors.js";
import { identityAccess, type ProviderAccess } from "./account.js";
import { clientOf, type LoginKey, type LoginRecord, type OAuthClient, type Tokens } from "./record.js";
import { isSecureUrl, requestProvider } from "./requests.js";
import type { LoginStore } from "./store.js";

const REVOCATION_WAIT_MS = 5000;

export interface Logout {
  hadTokens: boolean;
  revoked: boolean;
  /** Why a provider that revokes tokens did not revoke these. */
  problem?: string;
}

/** Deletes first, so that nothing the provider does can leave the login on this machine. */
export async function revokeLogin(store: LoginStore, key: LoginKey, access: ProviderAccess): Promise<Logout> {
  const record = await store.locked(key, async (current, save) => {
    if (current) await save(undefined);
    return current;
  });
  const hadTokens = record?.tokens !== undefined;
  if (!record) return { hadTokens, revoked: false };
  const hurried = { ...access, signal: AbortSignal.timeout(REVOCATION_WAIT_MS) };
  const outcome = await revokeAll(hurried, record).then(
    (revoked) => ({ revoked }),
    (error: unknown) => ({ revoked: false, problem: hurried.signal.aborted ? "no answer came" : messageOf(error) }),
  );
  const { url = "", token } = record.clientInfo?.management ?? {};
  if (isSecureUrl(url))
    await requestProvider(hurried, url, { method: "DELETE", headers: { authorization: `Bearer ${token}` } }).catch(
      () => {},
    );
  return { hadTokens, ...outcome };
}

/** An imported token has no endpoints, and so stays good for the program that it came from. */
async function revoke(access: ProviderAccess, client?: OAuthClient, tokens?: Tokens): Promise<boolean> {
  const url = client?.endpoints.revocation;
  if (!url || !tokens) return false;
  const { revokeToken } = await import("./openid.js");
  if (tokens.refreshToken)
    await revokeToken(access, client, url, { token: tokens.refreshToken, kind: "refresh_token" });
  await revokeToken(access, client, url, { token: tokens.accessToken, kind: "access_token" }).catch(
    (error: unknown) => {
      // Many providers revoke refresh tokens only, and the grant has ended with that one.
      if (!tokens.refreshToken) throw error;
    },
  );
  return true;
}

/** Each provider is asked even if the other fails. */
async function revokeAll(access: ProviderAccess, record: LoginRecord): Promise<boolean> {
  const { tokens, identity } = record;
  const revocations = [revoke(access, clientOf(record), tokens)];
  if (identity) revocations.push(revoke(identityAccess(access, identity.issuer), identity, identity.tokens));
  await Promise.allSettled(revocations);
  return (await Promise.all(revocations)).every(Boolean);
}
