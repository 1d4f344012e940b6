import { randomUUID } from "node:crypto";
import { HostError } from "../base/errors.js";
import { type Account, emptyRecord, isMachine } from "./account.js";
import { readChallenge } from "./challenge.js";
import { discoverProvider, listField, type Provider } from "./discovery.js";
import type { ClientInfo, LoginRecord, Tokens } from "./record.js";
import { OFFLINE_ACCESS, offersOfflineAccess, scopeUnion, withoutOfflineAccess } from "./scopes.js";
import { assertSoundSettings } from "./settings.js";
import type { TokenRequester } from "./token-endpoint.js";

/** Whom a login will ask, and for what. */
export interface LoginPlan {
  provider: Provider;
  scope: string | undefined;
  keepsIdToken?: boolean;
}

/** Discovery that does not wait for a 401: some servers refuse nothing but calls. */
export async function planLogin(account: Account, previous: LoginRecord | undefined): Promise<LoginPlan> {
  const { settings } = account;
  assertSoundSettings(settings);
  const challenge = readChallenge(await account.probe(account.signal));
  challenge.resourceMetadataUrl ??= previous?.wanted?.resourceMetadataUrl;
  challenge.scope ??= previous?.wanted?.scope;
  challenge.dpopAlgorithms ??= previous?.wanted?.dpopAlgorithms;
  const provider = await discoverProvider(account, challenge);
  assertExpectedIssuer(account, previous, provider);

  const scope = scopeUnion(settings.scope ?? provider.suggestedScope, previous?.wanted?.extraScope);
  if (settings.offlineAccess === false) return { provider, scope: withoutOfflineAccess(scope) };
  // Asked for alone, it would take the place of the provider's default scope.
  const addsOffline = settings.offlineAccess ?? (scope && hasPerson(account) && offersOfflineAccess(provider.metadata));
  return { provider, scope: addsOffline ? scopeUnion(scope, OFFLINE_ACCESS) : scope };
}

/** The client at the plan's provider, with a new DPoP key if the MCP server takes bound tokens. */
export async function requesterOf(plan: LoginPlan, clientInfo: ClientInfo): Promise<TokenRequester> {
  const { issuer, endpoints, resource, dpop, metadata } = plan.provider;
  const client = { issuer, endpoints, resource, clientInfo, keepsIdToken: plan.keepsIdToken };
  if (!dpop) return client;
  const { createDpopKey } = await import("./dpop.js");
  const dpopKey = await createDpopKey(dpop.algorithms, listField(metadata, "dpop_signing_alg_values_supported") ?? []);
  if (dpopKey || !dpop.isRequired) return { ...client, dpopKey };
  throw dpopUnavailable(`it shares no signing algorithm with ${issuer} and mcpmoor`);
}

export function recordOf(account: Account, plan: LoginPlan, client: TokenRequester, tokens: Tokens): LoginRecord {
  const { issuer, endpoints, resource, clientInfo } = client;
  if (plan.provider.dpop?.isRequired && !tokens.isBound) throw dpopUnavailable(`${issuer} gave a bearer token`);
  const login = { loginId: randomUUID(), tokens, issuer, endpoints, resource, clientInfo, requestedScope: plan.scope };
  return { ...emptyRecord(account), ...login };
}

/** A configured credential belongs to one provider, and the server does not get to name another for it. */
export function assertExpectedIssuer(account: Account, previous: LoginRecord | undefined, { issuer }: Provider): void {
  const { settings } = account;
  if (settings.issuer || settings.authServerMetadataUrl) return;
  const pin = `add: "oauth": {"issuer": ${JSON.stringify(issuer)}}`;
  const isSameClient = settings.clientId !== undefined && previous?.clientInfo?.clientId === settings.clientId;
  if (isSameClient && previous?.issuer !== issuer) {
    const message = `The configured client belongs to ${previous?.issuer}, but the server now names ${issuer}.`;
    throw new HostError("config", message, { hint: `If the provider has moved, ${pin}` });
  }
  if (hasPerson(account) || (isSameClient && settings.grantType === "client_credentials")) return;
  throw new HostError(
    "config",
    `The server names ${issuer} as its login server. The configured credential is sent only to one that the entry names.`,
    { hint: `If that is your provider, ${pin}` },
  );
}

/** Whether a person will see the login server, in a browser. */
function hasPerson(account: Account): boolean {
  return !isMachine(account) && !account.settings.identityProvider;
}

function dpopUnavailable(why: string): HostError {
  return new HostError("protocol", `The server takes only tokens that are bound to a key (DPoP), but ${why}.`, {
    hint: "Turn DPoP on for the client at the provider, or tell the server's operator.",
  });
}
