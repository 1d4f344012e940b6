import { dirname, isAbsolute } from "node:path";
import type { JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import { valueAt } from "./document.js";
import type { JsonPath, Origin } from "./model.js";
import type { OAuthSettings } from "./oauth-schema.js";
import { asLiteral, BALANCED } from "./placeholders.js";

type OriginOf = (path: JsonPath) => Origin;

/** The JWTs that say who is logging in. */
const IDENTITY_TOKENS = [
  ["oauth", "workloadToken"],
  ["oauth", "identityProvider", "idToken"],
];
const CREDENTIALS = [
  ...IDENTITY_TOKENS,
  ["oauth", "identityProvider", "clientSecret"],
  ["oauth", "clientSecret"],
  ["oauth", "privateKey"],
];
/** They decide who gets a credential, or which service the token that it earns is good for. */
const DESTINATIONS = [
  ["oauth", "issuer"],
  ["oauth", "authServerMetadataUrl"],
  ["oauth", "resource"],
  ["oauth", "authorizationParams"],
  ["oauth", "identityProvider", "issuer"],
];

/** Files merge key by key, so a project could otherwise aim the user's credential, which may be a guarded variable. */
export function misdirectedCredential(fields: JsonObject, originOf: OriginOf) {
  const written = (paths: string[][], inProject: boolean) =>
    paths.find((path) => valueAt(fields, path) !== undefined && (originOf(path).scope === "project") === inProject);
  const [credential, path] = [written(CREDENTIALS, false), written(DESTINATIONS, true)];
  if (!credential || !path) return undefined;
  const message = `a project may not set "${path.join(".")}" while "${credential.join(".")}" comes from your own config. Set both in one file.`;
  return { path, message };
}

/** Notes the file of a token that is written as `{file:…}`. Placeholders are filled in once, but such a file rotates. */
export function withTokenFile(settings: OAuthSettings, originOf: OriginOf): OAuthSettings {
  for (const field of IDENTITY_TOKENS) {
    const path = new RegExp(`^\\{file:(?!:)(${BALANCED})\\}$`).exec(asText(valueAt({ oauth: settings }, field)))?.[1];
    if (!path) continue;
    const { file, scope } = originOf(field);
    const folder = scope === "local" ? "{project:path}" : isAbsolute(file) ? asLiteral(dirname(file)) : undefined;
    return { ...settings, tokenFile: { path, folder } };
  }
  return settings;
}
