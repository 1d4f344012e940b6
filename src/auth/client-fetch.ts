import { selectClientAuthMethod } from "@modelcontextprotocol/client";
import type { JsonObject } from "../base/json.js";
import type { Fetch, Middleware } from "../net/http-client.js";
import { credentialsFor, type ProviderAccess } from "./account.js";
import type { OAuthClient } from "./record.js";
import {
  CLIENT_REFUSALS,
  outage,
  ProviderRefusal,
  type ProviderResponse,
  requestProvider,
  secureUrl,
  textField,
  wordsOf,
} from "./requests.js";

interface ClientFetchOptions {
  /** Turns the provider's successful answer into one that the library accepts. */
  mend?(fields: JsonObject): JsonObject;
  middleware?: Middleware[];
  /** OAuth errors that the library answers by itself. */
  passedErrors?: string[];
}

/** Puts the client's credentials on one request. */
type Authenticate = (form: URLSearchParams, headers: Headers) => void | Promise<void>;

/** The last four are Slack's. */
const OUTAGES = [
  "server_error",
  "temporarily_unavailable",
  "ratelimited",
  "service_unavailable",
  "internal_error",
  "request_timeout",
];
/** A gateway in front of the provider answers these, and may put its own "error" in the body. */
const OUTAGE_STATUSES = [404, 408];

/**
 * The fetch through which the SDK and openid-client post a form to one endpoint. It authenticates the client, and is
 * the one place where a provider's failure becomes an error: a ProviderRefusal, also if it came with HTTP 200.
 */
export function clientFetch(
  access: ProviderAccess,
  client: OAuthClient,
  endpoint: string,
  { mend = (fields) => fields, middleware, passedErrors = [] }: ClientFetchOptions = {},
): Fetch {
  secureUrl(endpoint, "login server's endpoint");
  let methods = authMethods(access, client);
  const post = async (body: string) => {
    const refused: ProviderResponse[] = [];
    for (const authenticate of methods) {
      const form = new URLSearchParams(body);
      const headers = new Headers({ "content-type": "application/x-www-form-urlencoded" });
      form.delete("client_id");
      await authenticate(form, headers);
      const answer = await requestProvider(access, endpoint, { method: "POST", headers, body: `${form}`, middleware });
      if (answer.status === 401 || CLIENT_REFUSALS.includes(textField(answer.fields, "error") ?? "")) {
        refused.push(answer);
        continue;
      }
      methods = [authenticate];
      return answer;
    }
    return refused[0] as ProviderResponse;
  };
  return async (_url, init) => {
    const answer = await post(String(init?.body));
    const reason = textField(answer.fields, "error");
    if (reason && passedErrors.includes(reason)) return Response.json({ error: reason }, { status: 400 });
    const isOutage = answer.status >= 500 || OUTAGE_STATUSES.includes(answer.status) || OUTAGES.includes(reason ?? "");
    if (reason && !isOutage) throw new ProviderRefusal(reason, wordsOf(answer));
    if (answer.status === 400 || answer.status === 401) throw new ProviderRefusal("", wordsOf(answer));
    if (reason || answer.status >= 300) throw outage(endpoint, answer);
    return Response.json(mend(answer.fields ?? {}));
  };
}

/**
 * The endpoint as a library is told it. The libraries know fewer spellings of loopback than we do, and `clientFetch`
 * checks and uses the real address.
 */
export function asHttps(endpoint: string): string {
  return endpoint.replace(/^http:/i, "https:");
}

/** The ways to authenticate, best first. Providers often read a secret from fewer places than they advertise. */
function authMethods(access: ProviderAccess, { issuer, endpoints, clientInfo }: OAuthClient): Authenticate[] {
  const { clientId } = clientInfo;
  const settings = credentialsFor(access, clientId);
  const byId: Authenticate = (form) => {
    if (clientId) form.set("client_id", clientId);
  };
  const byKey: Authenticate = async (form) => {
    const assertion = await (await import("./assertion.js")).signAssertion(settings, clientId, issuer);
    access.onSecret(assertion);
    form.set("client_id", clientId);
    form.set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    form.set("client_assertion", assertion);
  };
  if (settings.privateKey) return [byKey];
  const secret = clientInfo.clientSecret ?? settings.clientSecret;
  if (!secret) return [byId];

  const basicHeader = (spell: (text: string) => string) => {
    const pair = Buffer.from(`${spell(clientId)}:${spell(secret)}`).toString("base64");
    access.onSecret(pair);
    return `Basic ${pair}`;
  };
  const basic: Authenticate = (_form, headers) => headers.set("authorization", basicHeader(encodeURIComponent));
  // Some providers do not percent-decode the header, and Python's older SDKs look for the id in the body alone.
  const plainBasicWithId: Authenticate = (form, headers) => {
    headers.set("authorization", basicHeader(String));
    form.set("client_id", clientId);
  };
  const inBody: Authenticate = (form) => {
    form.set("client_id", clientId);
    form.set("client_secret", secret);
  };
  const byName = { client_secret_basic: [basic, plainBasicWithId], client_secret_post: [inBody], none: [byId] };
  if (settings.tokenEndpointAuthMethod) return byName[settings.tokenEndpointAuthMethod];
  const known = { client_id: clientId, client_secret: secret, token_endpoint_auth_method: clientInfo.authMethod };
  const preferred = selectClientAuthMethod(known, endpoints.authMethods);
  const others = (["client_secret_basic", "client_secret_post"] as const).filter(
    (name) => endpoints.authMethods.length === 0 || endpoints.authMethods.includes(name),
  );
  return [...new Set([preferred, ...others])].flatMap((name) => byName[name]);
}
