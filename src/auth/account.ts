import { fingerprint } from "../base/json.js";
import type { Places } from "../base/places.js";
import type { OAuthSettings } from "../config/oauth-schema.js";
import type { HttpClient } from "../net/http-client.js";
import { claimsOf, configuredToken } from "./identity-token.js";
import type { LoginKey, LoginRecord, Tokens } from "./record.js";
import type { LoginStore } from "./store.js";

/** One name at one URL, and all that logging in to it takes. */
export interface Account {
  name: string;
  serverUrl: string;
  /** The URL as it was written, which is safe to show. */
  target: string;
  settings: OAuthSettings;
  /** See `machineId`. */
  machine: string | undefined;
  /** The command that logs in to it, for hints. */
  loginCommand: string;
  places: Places;
  store: LoginStore;
  http: Pick<HttpClient, "fetchOAuth" | "assertMayVisit">;
  onSecret(secret: string): void;
  /** Asks the server for something without a login, to hear its challenge. */
  probe(signal?: AbortSignal): Promise<Response>;
  signal?: AbortSignal;
}

/** The part of an account that a request to its provider needs. */
export type ProviderAccess = Pick<Account, "settings" | "http" | "onSecret" | "signal">;

export function emptyRecord({ name, serverUrl, target, machine }: LoginKey & Pick<Account, "target">): LoginRecord {
  return { name, serverUrl, target, machine };
}

/** The settings' secret or key, if they are for this client. */
export function credentialsFor({ settings }: Pick<Account, "settings">, clientId: string): OAuthSettings {
  return settings.clientId === clientId || settings.clientMetadataUrl === clientId ? settings : {};
}

export function hasSecretFor(account: Pick<Account, "settings">, clientId: string): boolean {
  const { clientSecret, privateKey } = credentialsFor(account, clientId);
  return Boolean(clientSecret || privateKey);
}

/** The account as the company's identity provider sees it. The entry's secret for that provider goes to no other. */
export function identityAccess<T extends ProviderAccess>(account: T, issuer: string): T {
  const { identityProvider, callbackPort, redirectUri, assumePkce } = account.settings;
  const { clientId, clientSecret } = identityProvider?.issuer === issuer ? identityProvider : ({} as OAuthSettings);
  return { ...account, settings: { clientId, clientSecret, callbackPort, redirectUri, assumePkce } };
}

/** It logs in as a program, with no person. */
export function isMachine({ settings }: Pick<Account, "settings">): boolean {
  const { grantType, workloadToken, identityProvider } = settings;
  return grantType === "client_credentials" || (workloadToken ?? identityProvider?.idToken) !== undefined;
}

export function amend(account: Account, change: (record: LoginRecord) => Partial<LoginRecord>): Promise<void> {
  return account.store.locked(account, (current = emptyRecord(account), save) =>
    save({ ...current, ...change(current) }),
  );
}

/** Tells apart the tokens of different clients and workloads. Undefined for a person's login. */
export function machineId(account: Pick<Account, "settings">): string | undefined {
  if (!isMachine(account)) return undefined;
  const { clientId, scope, resource, issuer, authorizationParams } = account.settings;
  const token = configuredToken(account.settings);
  // A rotated token speaks for the same workload. One that names none is told apart by its text.
  const { iss, sub = token } = claimsOf(token ?? "");
  return fingerprint({ clientId, scope, resource, issuer, authorizationParams, iss, sub });
}

/** The record's tokens, unless the entry has since been changed to log in as someone else. */
export function tokensOf(account: Pick<Account, "settings">, record: LoginRecord | undefined): Tokens | undefined {
  const { issuer: pinned, identityProvider } = account.settings;
  const isOtherIssuer =
    (pinned !== undefined && record?.issuer !== undefined && record.issuer !== pinned) ||
    (identityProvider && record?.identity && record.identity.issuer !== identityProvider.issuer);
  return record?.machine === machineId(account) && !isOtherIssuer ? record?.tokens : undefined;
}
