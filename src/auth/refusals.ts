import { HostError } from "../base/errors.js";
import { type Account, amend, isMachine } from "./account.js";
import type { Challenge } from "./challenge.js";
import { clientSource, needsRegistration } from "./clients.js";
import { discoverProvider } from "./discovery.js";
import { openCodeTokens } from "./opencode.js";
import { canRenew, hasExpired, type LoginRecord, nowInSeconds } from "./record.js";
import { covers, scopeList, scopeUnion, withoutOfflineAccess } from "./scopes.js";

/** A login hears the challenge to these by itself. Any other has to be remembered for it. */
const OPENING_METHODS = [undefined, "server/discover", "initialize", "tools/list"];
const MOST_SCOPES = 100;

/** What a 401 means when no token will do. It may discover, and never registers or begins a login. */
export async function loginNeeded(
  account: Account,
  challenge: Challenge,
  { token, rpcMethod }: { token: string | undefined; rpcMethod: string | undefined },
): Promise<HostError> {
  const said = challenge.description ? ` (${challenge.description})` : "";
  if (isMachine(account)) {
    return new HostError("key_refused", `The server refused a new token for the configured credentials${said}.`, {
      httpStatus: 401,
      hint: 'Check "scope" and "resource" under "oauth".',
    });
  }
  const damage = await account.store.repair();
  const { scope, resourceMetadataUrl, dpopAlgorithms } = challenge;
  if (!OPENING_METHODS.includes(rpcMethod) && (scope || resourceMetadataUrl || dpopAlgorithms))
    await amend(account, ({ wanted }) => ({ wanted: { ...wanted, scope, resourceMetadataUrl, dpopAlgorithms } }));

  // Only `auth list` depends on this, so a store that cannot be written must not hide the need for a login.
  if (token) await noteRefused(account, token).catch(() => {});

  const error =
    (await registrationNeeded(account, challenge)) ??
    new HostError("needs_auth", token ? `The server refused the stored login${said}.` : "The server needs a login.", {
      hint: `Run: ${account.loginCommand}`,
    });
  const isImportable = openCodeTokens(account.places).some(
    ({ serverUrl, tokens }) => serverUrl === account.serverUrl && tokens.accessToken !== token,
  );
  const hint = [error.hint, isImportable && "Or use the token that OpenCode has for it: mcp auth import", damage];
  return error.with({ httpStatus: 401, hint: hint.filter(Boolean).join("\n") });
}

/** A refused token that nothing can renew has expired, whatever its own date says. */
function noteRefused(account: Account, token: string): Promise<void> {
  return account.store.locked(account, async (record, save) => {
    const { tokens } = record ?? {};
    if (record && tokens?.accessToken === token && !canRenew(record) && !hasExpired(tokens))
      await save({ ...record, tokens: { ...tokens, expiresAt: nowInSeconds() } });
  });
}

/** Stores the missing scope for the next login. `isNew` is false when the last login had already asked for it. */
export async function rememberScope(account: Account, challenge: Challenge) {
  const { scope, description } = challenge;
  let isNew = false;
  await amend(account, (record) => {
    isNew = !covers(record.requestedScope, scope);
    return { wanted: { ...record.wanted, extraScope: widened(account, record, scope) } };
  });
  const message = scope
    ? `The login lacks the scope "${scope}".`
    : `The login lacks a scope that the server does not name${description ? ` (${description})` : ""}.`;
  const first = scope ? "The last login asked for it in vain. Get access to it" : 'Add it to "oauth.scope"';
  const hint = isNew ? `Run: ${account.loginCommand}` : `${first}, then run: ${account.loginCommand}`;
  return { error: new HostError("insufficient_scope", message, { httpStatus: 403, hint }), isNew };
}

/** What was held is asked for again, or a new scope would cost the old ones. */
function widened({ settings }: Account, { wanted, requestedScope, tokens }: LoginRecord, missing: string | undefined) {
  const held = settings.scope === undefined ? withoutOfflineAccess(requestedScope ?? tokens?.scope) : undefined;
  return scopeUnion(...scopeList(wanted?.extraScope, held, missing).slice(-MOST_SCOPES));
}

async function registrationNeeded(account: Account, challenge: Challenge): Promise<HostError | undefined> {
  const { clientId, clientMetadataUrl } = account.settings;
  if (clientId) return undefined;
  const record = await account.store.read(account);
  try {
    const provider = await discoverProvider(account, challenge);
    if (record?.registrationRefusal && !clientMetadataUrl)
      return needsRegistration(account, provider, record.registrationRefusal);
    clientSource(account, provider);
    return undefined;
  } catch (error) {
    // Any other failure is for the login itself to explain.
    return error instanceof HostError && error.code === "needs_client_registration" ? error : undefined;
  }
}
