import { HostError } from "../base/errors.js";
import type { OAuthSettings } from "../config/oauth-schema.js";
import { configuredToken } from "./identity-token.js";
import { isSecureUrl } from "./requests.js";

/** Parameters that bind an answer to its login, or that have a setting of their own. */
const RESERVED =
  /^(state|code_challenge(_method)?|redirect_uri|response_(type|mode)|client_\w+|scope|resource|request(_uri)?)$/;

/** Checked here and not by the schema, because placeholders are filled in only now. */
export function assertSoundSettings(settings: OAuthSettings): void {
  const mistake = findMistake(settings);
  if (mistake)
    throw new HostError("config", mistake, { hint: 'Correct "oauth" in the entry. To find it, run: mcp config' });
}

function findMistake(settings: OAuthSettings): string | undefined {
  const { clientId, clientSecret, privateKey, clientMetadataUrl, redirectUri, authServerMetadataUrl } = settings;
  const reserved = Object.keys(settings.authorizationParams ?? {}).find((name) => RESERVED.test(name));
  if (reserved) return `"oauth.authorizationParams" may not set "${reserved}".`;
  if (settings.grantType === "client_credentials" && !(clientId && (clientSecret || privateKey)))
    return 'Client credentials need "oauth.clientId", and "oauth.clientSecret" or "oauth.privateKey".';
  const { grantType, workloadToken, identityProvider } = settings;
  const [one, other] = Object.entries({ grantType, workloadToken, identityProvider }).filter(
    ([, set]) => set !== undefined,
  );
  if (one && other) return `"oauth.${one[0]}" and "oauth.${other[0]}" are two ways to log in. Keep one.`;
  if (configuredToken(settings) === "")
    return `"oauth.${identityProvider ? "identityProvider.idToken" : "workloadToken"}" is empty.`;
  if (identityProvider && !identityProvider.clientId) return '"oauth.identityProvider.clientId" is empty.';
  if (identityProvider && !clientId && !clientMetadataUrl)
    return '"oauth.identityProvider" needs "oauth.clientId" or "oauth.clientMetadataUrl", for the server\'s own login server.';
  if (!clientId && (clientSecret || (privateKey && !clientMetadataUrl)))
    return `"oauth.${clientSecret ? "clientSecret" : "privateKey"}" needs "oauth.clientId".`;
  if (clientMetadataUrl && !/^https:\/\/[^/]+\/./.test(clientMetadataUrl))
    return '"oauth.clientMetadataUrl" must be an https URL with a path.';
  const urls = { redirectUri, authServerMetadataUrl, "identityProvider.issuer": identityProvider?.issuer };
  const insecure = Object.entries(urls).find(([, url]) => url && !isSecureUrl(url));
  return insecure && `"oauth.${insecure[0]}" must be an https URL, or an http one on this machine.`;
}
