import { HostError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import { type Places, resolvePath } from "../base/places.js";
import type { OAuthSettings } from "../config/oauth-schema.js";

/** The JWT that the entry gives as proof of who is logging in: a workload's, or a ready ID token. */
export function configuredToken({ workloadToken, identityProvider }: OAuthSettings): string | undefined {
  return (workloadToken ?? identityProvider?.idToken)?.trim();
}

/** The same as it is now, since platforms rotate the file that holds it. */
export function currentToken(settings: OAuthSettings, { cwd, home }: Places): string | undefined {
  if (!settings.tokenFile) return configuredToken(settings);
  const { path, folder } = settings.tokenFile;
  const file = resolvePath(path, folder ?? cwd, home);
  const token = readText(file)?.trim();
  if (token) return token;
  throw new HostError("config", `The token file ${file} is missing or empty.`, {
    hint: "Check that the platform still writes it.",
  });
}

/** They are not verified, so they may only tell tokens apart or say when to get a new one. */
export function claimsOf(jwt: string): JsonObject {
  const claims = parseJson(Buffer.from(jwt.split(".")[1] ?? "", "base64url").toString());
  return isObject(claims) ? claims : {};
}
