import { HostError } from "../base/errors.js";
import { type Account, isMachine } from "./account.js";
import { CLIENT_REFUSALS, ProviderRefusal } from "./requests.js";
import { OFFLINE_ACCESS, scopeList } from "./scopes.js";

/** Turns a provider's refusal of a login into its words and the setting that may fix it. */
export function explainRefusal(account: Account, error: unknown, scope?: string, section = "oauth"): unknown {
  if (!(error instanceof ProviderRefusal)) return error;
  const { reason, message: words } = error;
  const { settings, loginCommand } = account;
  if ((settings.clientId || settings.privateKey) && CLIENT_REFUSALS.includes(reason)) {
    return new HostError("key_refused", `The login server refused the configured client (${words}).`, {
      hint:
        section === "oauth"
          ? 'Check "clientId", its secret or key, and "tokenEndpointAuthMethod" under "oauth".'
          : `Check "clientId" and its secret under "${section}".`,
    });
  }
  let hint = isMachine(account) ? 'Check "oauth" in the entry.' : `Run: ${loginCommand}`;
  if (reason === "invalid_scope") {
    const offline =
      section === "oauth" && scopeList(scope).includes(OFFLINE_ACCESS) ? ', or "offlineAccess": false' : "";
    hint = `It was asked for ${scope ? `"${scope}"` : "no scope"}. Under "${section}", set "scope"${offline}.`;
  } else if (settings.workloadToken && reason === "invalid_grant") {
    hint = `Check that "oauth.workloadToken" has not expired, and that the provider trusts its issuer and audience.`;
  } else if (reason === "invalid_target" || /\bresource\b/i.test(words)) {
    hint = 'Under "oauth", set "resource" to the value that it expects, or to false to send none.';
  }
  const code = isMachine(account) ? "key_refused" : "needs_auth";
  return new HostError(code, `The login server refused the login (${words}).`, { hint });
}
