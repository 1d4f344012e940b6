import * as z from "zod/mini";

const text = z.optional(z.string());
const flag = z.optional(z.boolean());

/** The company's OpenID provider, for enterprise-managed authorization. */
export const identityProviderSchema = z.strictObject({
  issuer: z.string(),
  clientId: z.string(),
  clientSecret: text,
  scope: text,
  /** A ready ID token, in place of a login in the browser. */
  idToken: text,
});

export const oauthSchema = z.strictObject({
  clientId: text,
  clientSecret: text,
  clientMetadataUrl: text,
  /** PEM text, in place of a secret. */
  privateKey: text,
  keyId: text,
  signingAlgorithm: text,
  tokenEndpointAuthMethod: z.optional(z.enum(["client_secret_basic", "client_secret_post", "none"])),
  grantType: z.optional(z.enum(["authorization_code", "client_credentials"])),
  /** The JWT that a CI or cloud platform gives to a workload. */
  workloadToken: text,
  identityProvider: z.optional(identityProviderSchema),
  scope: text,
  offlineAccess: flag,
  /** False leaves the parameter out. */
  resource: z.optional(z.union([z.string(), z.literal(false)])),
  authorizationParams: z.optional(z.record(z.string(), z.string())),
  callbackPort: z.optional(z.int().check(z.minimum(1), z.maximum(65535))),
  redirectUri: text,
  authServerMetadataUrl: text,
  issuer: text,
  assumePkce: flag,
});

export type OAuthSettings = z.infer<typeof oauthSchema> & {
  /** No setting: see `withTokenFile`. A relative path starts at `folder`, or else at the working folder. */
  tokenFile?: { path: string; folder: string | undefined };
};
