import * as z from "zod/mini";
import type { JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import { claimsOf } from "./identity-token.js";

const text = z.optional(z.string());
/** Unix seconds. */
const time = z.optional(z.number().check(z.minimum(0), z.maximum(8e12)));

/** What a header can carry. */
export const TOKEN_TEXT = /^[\x21-\x7e]+$/;

const jwk = z.record(z.string(), z.unknown());
const dpopKeySchema = z.object({ alg: z.string(), publicJwk: jwk, privateJwk: jwk });

export const tokensSchema = z.object({
  accessToken: z.string().check(z.regex(TOKEN_TEXT)),
  refreshToken: text,
  issuedAt: time,
  expiresAt: time,
  scope: text,
  /** Only an identity provider's. */
  idToken: text,
  /** The key that the tokens were asked for with, which a refresh needs too. */
  dpopKey: z.optional(dpopKeySchema),
  /** The access token works only with a proof from that key. */
  isBound: z.optional(z.boolean()),
});

const clientSchema = z.object({
  clientId: z.string(),
  /** Only a registered client's. A configured secret stays in the config. */
  clientSecret: text,
  clientSecretExpiresAt: time,
  /** The config holds its secret or key, and another project's entry of this name may lack that. */
  needsConfig: z.optional(z.boolean()),
  authMethod: text,
  /** Where, and with what, the registration can be deleted (RFC 7592). */
  management: z.optional(z.object({ url: z.string(), token: z.string() })),
});

/** A login keeps its endpoints, so that later metadata can never send its refresh token elsewhere. */
const endpointsSchema = z.object({ token: z.string(), revocation: text, authMethods: z.array(z.string()) });

const identitySchema = z.object({
  issuer: z.string(),
  endpoints: endpointsSchema,
  clientInfo: clientSchema,
  tokens: tokensSchema,
  requestedScope: text,
});

export const recordSchema = z.object({
  name: z.string(),
  serverUrl: z.string(),
  /** The URL as it was written, which is safe to show. */
  target: z.string(),
  /** New at each login, and kept by a refresh. */
  loginId: text,
  tokens: z.optional(tokensSchema),
  clientInfo: z.optional(clientSchema),
  issuer: text,
  endpoints: z.optional(endpointsSchema),
  resource: text,
  requestedScope: text,
  /** For enterprise-managed authorization, the login at the company's identity provider. */
  identity: z.optional(identitySchema),
  /** For a login with no person, a fingerprint of the settings that the token was issued for. */
  machine: text,
  /** For the next login: the challenge to a call, and the scope that calls were refused for. */
  wanted: z.optional(
    z.object({
      resourceMetadataUrl: text,
      scope: text,
      dpopAlgorithms: z.optional(z.array(z.string())),
      extraScope: text,
    }),
  ),
  /** The provider's words when it last refused to register a client. */
  registrationRefusal: text,
});

export type Tokens = z.infer<typeof tokensSchema>;
export type DpopKey = z.infer<typeof dpopKeySchema>;
export type IdentityLogin = z.infer<typeof identitySchema>;
export type ClientInfo = z.infer<typeof clientSchema>;
export type Endpoints = z.infer<typeof endpointsSchema>;
/** All that is stored about one name at one URL. */
export type LoginRecord = z.infer<typeof recordSchema>;
export type LoginKey = Pick<LoginRecord, "name" | "serverUrl" | "machine">;
export type LoginStatus = "authenticated" | "expired" | "not_authenticated";

/** One client at one provider. */
export interface OAuthClient {
  issuer: string;
  endpoints: Endpoints;
  clientInfo: ClientInfo;
  resource?: string;
}

/** Where records are kept. It knows nothing of their content. */
export interface TokenStore {
  get(id: string): Promise<unknown>;
  all(): Promise<unknown[]>;
  /** Undefined deletes. */
  put(id: string, record: JsonObject | undefined): Promise<void>;
  /** Gives the new path of a file that was damaged. */
  setAsideIfDamaged(): Promise<string | undefined>;
}

const EARLIEST_REFRESH_SECONDS = 60;

export function nowInSeconds(): number {
  return Date.now() / 1000;
}

export function hasExpired({ expiresAt }: Pick<Tokens, "expiresAt">): boolean {
  return expiresAt !== undefined && expiresAt <= nowInSeconds();
}

/** In the last fifth of its life, or its last minute if that is shorter. */
export function isDue({ issuedAt = 0, expiresAt }: Tokens): boolean {
  if (expiresAt === undefined) return false;
  return expiresAt - Math.min(EARLIEST_REFRESH_SECONDS, Math.max(0, expiresAt - issuedAt) / 5) <= nowInSeconds();
}

export function statusOf(record: LoginRecord | undefined): LoginStatus {
  if (!record?.tokens) return "not_authenticated";
  return hasExpired(record.tokens) ? "expired" : "authenticated";
}

/** Undefined for an imported token, which came without its provider. */
export function clientOf({ issuer, endpoints, clientInfo, resource }: LoginRecord): OAuthClient | undefined {
  return issuer && endpoints && clientInfo ? { issuer, endpoints, clientInfo, resource } : undefined;
}

/** The stored ID token, unless it is about to expire. */
export function idTokenOf({ tokens: { idToken } }: IdentityLogin): string | undefined {
  const { exp = Infinity } = claimsOf(idToken ?? "");
  return Number(asText(exp)) - EARLIEST_REFRESH_SECONDS > nowInSeconds() ? idToken : undefined;
}

/** Whether its access token can be replaced without the user. */
export function canRenew({ tokens, identity, machine }: LoginRecord): boolean {
  return Boolean(identity ? (identity.tokens.refreshToken ?? idTokenOf(identity)) : (tokens?.refreshToken ?? machine));
}

export function secretsOf({ tokens, clientInfo, identity }: LoginRecord): string[] {
  const held = [tokens, identity?.tokens].flatMap((set) =>
    set ? [set.accessToken, set.refreshToken, set.idToken, set.dpopKey?.privateJwk.d] : [],
  );
  return [...held, clientInfo?.clientSecret, clientInfo?.management?.token].filter((item) => typeof item === "string");
}
