// The ways in which real providers differ from what they advertise.
import { expect, test } from "vitest";
import { visit } from "../../fixtures/oauth/visit.js";
import { containing, hostWorld, LOGGED_IN } from "./host-world.js";
import { isCallback, oidcWorld } from "./world.js";

const BOTH_METHODS = () => ({ token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"] });
const OFFLINE = () => ({ scopes_supported: ["offline_access"] });
const refreshes = (provider) => provider.sent("/token").filter((form) => form.grant_type === "refresh_token");

test.each([
  ["reads the client's id from the body alone", ({ form }) => form.client_id],
  ["reads the secret from the body alone", ({ form }) => form.client_secret],
  ["does not percent-decode Basic", ({ headers }) => headers.authorization === `Basic ${btoa("mine:made+up")}`],
  ["refuses an id in the body beside Basic", ({ form, headers }) => headers.authorization && !form.client_id],
])("a provider that %s is logged in to, refreshed and logged out of", async (_, accepts) => {
  const check = (_form, _response, request) => (accepts(request) ? undefined : [401, { error: "invalid_client" }]);
  const { box, attempt, call, age } = await hostWorld({
    provider: {
      clients: { mine: "made+up" },
      metadata: BOTH_METHODS,
      intercept: { "/token": check, "/revoke": check },
    },
  });
  expect(await attempt({ clientId: "mine", clientSecret: "made+up" })).toMatchObject(LOGGED_IN);
  age();
  expect(await call()).toBe("ada");
  expect((await box.json(["logout", "app"])).json.revoked).toBe(true);
});

test("a registration prefers a secret in the body to Basic", async () => {
  const { provider, attempt } = await hostWorld({ provider: { metadata: BOTH_METHODS } });
  await attempt();
  expect(provider.sent("/register")).toMatchObject([{ token_endpoint_auth_method: "client_secret_post" }]);
});

test("nulls and missing echoes in a registration or a token answer are absence", async () => {
  const registered = { client_id: "mine", client_secret: null, logo_uri: null, client_secret_expires_at: "0" };
  const { attempt, call } = await hostWorld({
    provider: {
      clients: { mine: undefined },
      intercept: { "/register": () => [200, registered] },
      reshape: ({ access_token }) => ({ access_token, refresh_token: null, expires_in: null, scope: ["a", "b"] }),
    },
  });
  expect(await attempt()).toMatchObject(LOGGED_IN);
  expect(await call()).toBe("ada");
});

test("a provider that refuses a forced consent is logged in to in one round, with a refresh token", async () => {
  const { provider, records, attempt } = await hostWorld({
    provider: { metadata: OFFLINE, answer: ({ prompt }) => prompt && { error: "access_denied" } },
  });
  expect(await attempt({ scope: "read" })).toMatchObject({ ...LOGGED_IN, warnings: [] });
  expect(provider.sent("/authorize")).toMatchObject([{ scope: "read offline_access" }]);
  expect(records()[0].tokens.refreshToken).toBeDefined();
});

test("a provider that needs a forced consent gives its refresh token in a second round, in the same tab", async () => {
  const { records, attempt } = await hostWorld({}, oidcWorld);
  const pages = [];
  await attempt({}, { onVisit: ({ url }) => void pages.push(visit(url)) });
  expect(await Promise.all(pages)).toMatchObject([{ text: containing("Login successful") }]);
  expect(records()[0].tokens.refreshToken).toBeDefined();
});

test("the second round is shown as a new address when the first answer was pasted", async () => {
  const { records, attempt } = await hostWorld({
    provider: { metadata: OFFLINE, givesRefreshToken: ({ prompt }) => prompt === "consent" },
  });
  let landing;
  const { warnings } = await attempt(
    { scope: "read" },
    {
      onVisit({ url }) {
        landing = visit(url, { stopAt: isCallback });
      },
      async acceptPaste(paste) {
        paste((await landing).url);
        return () => {};
      },
    },
  );
  expect(warnings).toEqual([containing("consent once more")]);
  expect(records()[0].tokens.refreshToken).toBeDefined();
});

test("a refused second round keeps the login of the first", async () => {
  const { attempt, call } = await hostWorld({
    provider: {
      metadata: OFFLINE,
      givesRefreshToken: () => false,
      answer: ({ prompt }) => prompt && { error: "access_denied" },
    },
  });
  expect(await attempt({ scope: "read" })).toMatchObject({ ...LOGGED_IN, warnings: [containing("No refresh token")] });
  expect(await call()).toBe("ada");
});

test.each([
  ["invalid_request", false, "read"],
  ["invalid_grant", false, "read"],
  ["invalid_scope", true, undefined],
])("a refresh works where %s answers it with a scope: %s", async (error, refusesScope, accepted) => {
  const { provider, attempt, call, age } = await hostWorld();
  await attempt({ scope: "read" });
  provider.quirks.intercept = {
    "/token": ({ scope }) => (Boolean(scope) === refusesScope ? [400, { error }] : undefined),
  };
  age();
  expect(await call()).toBe("ada");
  expect(refreshes(provider).at(-1).scope).toBe(accepted);
});

test("a provider that takes only client metadata documents gets a hint that names the setting", async () => {
  const metadata = () => ({ registration_endpoint: undefined, client_id_metadata_document_supported: true });
  const { attempt, state } = await hostWorld({ provider: { metadata } });
  expect((await attempt()).hint).toContain('"clientMetadataUrl"');
  expect((await state()).error.hint).toContain('"clientMetadataUrl"');
});

/** A provider whose device login gives these answers to its polls. */
async function deviceLogin(answers, offer = {}) {
  const { provider, attempt } = await hostWorld({
    provider: { metadata: (origin) => ({ device_authorization_endpoint: `${origin}/device` }) },
  });
  const codes = { device_code: "made-up-code", user_code: "ABCD", verification_url: provider.origin, interval: "1" };
  provider.quirks.intercept = { "/device": () => [200, { ...codes, ...offer }], "/token": () => answers.shift() };
  return attempt({}, { device: true });
}

test("a device login takes Google's spelling, and an ID token that it has no use for", async () => {
  expect(await deviceLogin([[200, { access_token: "made-up", id_token: "no JWT" }]])).toMatchObject(LOGGED_IN);
});

test("a denied device login ends in the provider's words", async () => {
  expect(await deviceLogin([[403, { error: "access_denied" }]])).toMatchObject({
    message: containing("access_denied"),
    hint: "Run: mcp auth app --device",
  });
});

test("Ctrl-C ends a device login without waiting for its next poll", async () => {
  const { provider, begin } = await hostWorld({
    provider: { metadata: (origin) => ({ device_authorization_endpoint: `${origin}/device` }) },
  });
  const offer = { device_code: "made-up-code", user_code: "ABCD", verification_uri: provider.origin, interval: 600 };
  provider.quirks.intercept = { "/device": () => [200, offer] };
  const { child, done } = await begin(["app", "--device"]);
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
});

test("a device login outlasts an outage, until its code expires", async () => {
  expect(await deviceLogin([[503, "Down"]], { expires_in: 1.5 })).toMatchObject({
    message: containing("code expired"),
  });
});
