import { buildDiscoveryUrls, checkResourceAllowed } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import type { JsonObject } from "../base/json.js";
import { type Account, isMachine } from "./account.js";
import type { Challenge } from "./challenge.js";
import type { Endpoints } from "./record.js";
import { isSecureUrl, outage, type ProviderResponse, requestProvider, secureUrl, textField } from "./requests.js";

/** A server's login server, and what to ask it for. It is found anew for each login. */
export interface Provider {
  issuer: string;
  metadata: JsonObject;
  /** Undefined for a server that publishes no metadata, whose endpoints are the defaults. */
  metadataUrl: string | undefined;
  endpoints: Endpoints;
  /** The `resource` parameter, exactly as it was advertised or configured. */
  resource?: string;
  /** The scope that the server's challenge names, or else its metadata. */
  suggestedScope?: string;
  /** Present when the MCP server takes tokens that are bound to a key. No algorithm listed means any. */
  dpop?: { algorithms: string[]; isRequired: boolean };
}

interface Document {
  url: string | undefined;
  fields: JsonObject;
}

const PROVIDER_FIELDS = ["issuer", "token_endpoint"];
export const NO_METADATA_HINT =
  'If it takes an API key, add that under "headers". If you know where the metadata is, add: "oauth": {"authServerMetadataUrl": "https://…"}';

export async function discoverProvider(account: Account, challenge: Challenge): Promise<Provider> {
  const described = await describeResource(account, challenge);
  const resource = chooseResource(account, described);
  const document = await describeProvider(account, listField(described?.fields, "authorization_servers") ?? []);
  const suggestedScope = challenge.scope ?? listField(described?.fields, "scopes_supported")?.join(" ");
  // The provider's own support is no signal: a server that reads only bearer tokens would refuse a bound one.
  const algorithms = listField(described?.fields, "dpop_signing_alg_values_supported");
  const isRequired = described?.fields.dpop_bound_access_tokens_required === true;
  const isOffered = isRequired || Boolean(algorithms?.length) || challenge.dpopAlgorithms !== undefined;
  const dpop = isOffered ? { algorithms: algorithms ?? challenge.dpopAlgorithms ?? [], isRequired } : undefined;
  return { ...providerOf(document), resource, suggestedScope, dpop };
}

/** The provider that the entry itself names, such as the company's identity provider. */
export async function discoverIssuer(account: Account, issuer: string): Promise<Provider> {
  const urls = metadataUrls(account, issuer);
  const document = await firstDocument(account, urls, PROVIDER_FIELDS);
  if (!document) throw new HostError("protocol", `${issuer} has no metadata at ${urls.join(" or ")}.`);
  if (document.fields.issuer === issuer) return providerOf(document);
  throw new HostError("config", `The metadata of ${issuer} names the issuer ${document.fields.issuer}.`, {
    hint: 'If that is your provider, write it exactly so in "oauth.identityProvider.issuer".',
  });
}

export function nothingToLogInTo(): HostError {
  const message = "The server publishes no OAuth metadata, so there is nothing to log in to.";
  return new HostError("protocol", message, { hint: NO_METADATA_HINT });
}

function providerOf({ url, fields }: Document): Provider {
  const endpoints = {
    token: secureUrl(String(fields.token_endpoint), "token endpoint"),
    revocation: textField(fields, "revocation_endpoint"),
    authMethods: listField(fields, "token_endpoint_auth_methods_supported") ?? [],
  };
  return { issuer: String(fields.issuer), metadata: fields, metadataUrl: url, endpoints };
}

export function listField(fields: JsonObject | undefined, name: string): string[] | undefined {
  const value = fields?.[name];
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : undefined;
}

/** RFC 9728: the address in the challenge, then the path form, then the root. */
function describeResource(account: Account, { resourceMetadataUrl }: Challenge): Promise<Document | undefined> {
  const { origin, pathname } = new URL(account.serverUrl);
  const root = `${origin}/.well-known/oauth-protected-resource`;
  const named = resourceMetadataUrl && URL.canParse(resourceMetadataUrl, origin) ? [resourceMetadataUrl] : [];
  const urls = [...named.map((url) => new URL(url, origin).href), root + pathname.replace(/\/$/, ""), root];
  return firstDocument(account, urls, ["resource"]);
}

function chooseResource({ settings, serverUrl, target }: Account, described: Document | undefined): string | undefined {
  if (settings.resource !== undefined) return settings.resource || undefined;
  const { origin, pathname } = new URL(serverUrl);
  if (!described) return origin + pathname.replace(/^\/$/, "");
  const resource = String(described.fields.resource);
  const bare = resource.replace(/\/$/, "");
  if (URL.canParse(bare) && checkResourceAllowed({ requestedResource: serverUrl, configuredResource: bare }))
    return resource;
  throw new HostError("protocol", `The server's metadata describes the resource ${resource}, not ${target}.`, {
    hint: `A token for another service is not sent to it. If both are the same service, add: "oauth": {"resource": ${JSON.stringify(resource)}}`,
  });
}

async function describeProvider(account: Account, advertised: string[]): Promise<Document> {
  const { serverUrl, settings } = account;
  const { authServerMetadataUrl: named, issuer: pinned, clientSecret, privateKey, identityProvider } = settings;
  // A server from before RFC 9728 is its own login server.
  const { origin, pathname } = new URL(serverUrl);
  let issuer = advertised.find((url) => url === pinned) ?? advertised[0] ?? origin;
  if (!URL.canParse(issuer)) secureUrl(issuer, "login server's address");
  // Any site or tenant can claim to be the pinned issuer, so a credential goes only where that issuer's address says.
  const hasCredential = clientSecret || privateKey || identityProvider || isMachine(account);
  if (pinned && hasCredential && !named && !isAddressOf(urlOf(pinned), issuer)) issuer = pinned;

  // Some providers with a path publish only at their root, and some older servers only under their own path.
  const isOwnProvider = advertised.length === 0 && issuer === origin;
  const other = isOwnProvider ? origin + pathname : new URL(issuer).origin;
  const usualUrls = named ? [named] : metadataUrls(account, issuer);
  const otherUrls = named ? [] : metadataUrls(account, other).filter((url) => !usualUrls.includes(url));
  const document =
    (await firstDocument(account, [...usualUrls, ...otherUrls], PROVIDER_FIELDS)) ??
    (isOwnProvider && !named ? defaultEndpoints(origin) : undefined);
  if (!document) {
    const message = `The login server has no metadata at ${usualUrls.join(" or ")}.`;
    throw new HostError("protocol", message, { hint: NO_METADATA_HINT });
  }
  const claimed = String(document.fields.issuer);
  // RFC 8414: a document speaks only for the issuer that its address was made from.
  const expected = otherUrls.includes(document.url ?? "") ? [issuer, other] : [issuer];
  const isExpected = pinned ? claimed === pinned : named || expected.some((url) => sameAddress(url, claimed));
  if (isExpected) return document;
  throw new HostError(
    "protocol",
    `The login server should be ${pinned ?? issuer}, but its metadata names the issuer ${claimed}.`,
    { hint: `If you trust that issuer for this server, add: "oauth": {"issuer": ${JSON.stringify(claimed)}}` },
  );
}

/** Entra's issuer for several tenants has a placeholder where its addresses have a tenant. */
function isAddressOf(pinned: string, address: string): boolean {
  const [, tenant = ""] = new URL(address).pathname.split("/");
  return sameAddress(pinned.split("/{tenantid}/").join(`/${tenant}/`), address);
}

function sameAddress(one: string, other: string): boolean {
  return one.replace(/\/$/, "") === other.replace(/\/$/, "");
}

/** An issuer that is no URL has no site to vouch for it. */
function urlOf(pinned: string): string {
  if (URL.canParse(pinned)) return pinned;
  throw new HostError("config", `"oauth.issuer" is ${pinned}, which is not a URL.`, {
    hint: 'Correct it, or name the provider\'s metadata in "oauth.authServerMetadataUrl".',
  });
}

function metadataUrls(account: Account, issuer: string): string[] {
  return buildDiscoveryUrls(secureMetadataUrl(account, issuer)).map(({ url }) => url.href);
}

/** What revision 2025-03-26 prescribes for a server without metadata. It requires PKCE too. */
function defaultEndpoints(origin: string): Document {
  if (!isSecureUrl(origin)) throw nothingToLogInTo();
  const fields = {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    code_challenge_methods_supported: ["S256"],
  };
  return { url: undefined, fields };
}

/** A page that is not the document is passed over. An outage is not, unless a later address has the document. */
async function firstDocument(account: Account, urls: string[], required: string[]): Promise<Document | undefined> {
  let failed: [string, ProviderResponse] | undefined;
  for (const url of new Set(urls)) {
    const answer = await requestProvider(account, secureMetadataUrl(account, url));
    const { status, fields } = answer;
    if (status === 200 && fields && required.every((name) => textField(fields, name))) return { url, fields };
    if (status >= 500) failed ??= [url, answer];
  }
  if (failed) throw outage(...failed);
  return undefined;
}

function secureMetadataUrl({ serverUrl }: Account, url: string): string {
  return URL.canParse(url) && sameOrigin(url, serverUrl) ? url : secureUrl(url, "address of the OAuth metadata");
}

function sameOrigin(one: string, other: string): boolean {
  return new URL(one).origin === new URL(other).origin;
}
