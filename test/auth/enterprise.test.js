import { decodeJwt } from "jose";
import { expect, test } from "vitest";
import { addTokenExchange, companyClient, signedBy } from "../../fixtures/oauth/identity-provider.js";
import { containing, hostWorld, LOGGED_IN } from "./host-world.js";
import { listenOidc, STORE, scriptedWorld } from "./world.js";

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/** A server whose provider takes the grants of a company's identity provider, which is a real oidc-provider. */
async function companyWorld() {
  const company = await listenOidc({ clients: [companyClient] });
  const policy = { clientId: "app-client" };
  addTokenExchange(company, policy);
  const world = await hostWorld({
    provider: {
      clients: { "app-client": "made-up-secret" },
      grants: { [JWT_BEARER]: ({ assertion }) => decodeJwt(assertion).sub },
    },
  });
  const { client_id: clientId, client_secret: clientSecret } = companyClient;
  const oauth = {
    clientId: "app-client",
    clientSecret: "made-up-secret",
    issuer: world.provider.origin,
    scope: "read",
    identityProvider: { issuer: company.origin, clientId, clientSecret },
  };
  const expireIdToken = () => {
    const file = JSON.parse(world.box.read(STORE));
    for (const { identity } of Object.values(file.logins)) identity.tokens.idToken = `e30.${btoa('{"exp":1}')}.x`;
    world.box.write(STORE, file);
  };
  return { ...world, company, policy, oauth, expireIdToken };
}

test("a login at the company earns a grant for this server alone, and the ID token stays with the company", async () => {
  const { provider, server, oauth, records, attempt, call } = await companyWorld();
  expect(await attempt(oauth)).toMatchObject({ ...LOGGED_IN, warnings: [] });
  expect(await call()).toBe("ada");
  expect(provider.sent("/authorize")).toEqual([]);
  const { assertion } = provider.sent("/token").at(-1);
  expect(decodeJwt(assertion)).toMatchObject({ aud: provider.origin, resource: server.url, scope: "read" });
  const elsewhere = JSON.stringify([provider.sent("/token"), provider.requests, server.requests]);
  expect(elsewhere).not.toContain(records()[0].identity.tokens.idToken);
  expect(elsewhere).not.toContain(companyClient.client_secret);
});

test("the company login works by the device flow", async () => {
  const { oauth, attempt, call } = await companyWorld();
  expect(await attempt(oauth, { device: true })).toMatchObject(LOGGED_IN);
  expect(await call()).toBe("ada");
});

test("an expired token is replaced by a new exchange, after a refresh only if the ID token has expired too", async () => {
  const { company, oauth, attempt, call, age, expireIdToken } = await companyWorld();
  await attempt(oauth);
  const grantsOfCall = async () => {
    company.grants.length = 0;
    age();
    expect(await call()).toBe("ada");
    return company.grants.map((type) => type.split(":").at(-1));
  };
  expect(await grantsOfCall()).toEqual(["token-exchange"]);
  expireIdToken();
  expect(await grantsOfCall()).toEqual(["refresh_token", "token-exchange"]);
  expireIdToken();
  expect(await grantsOfCall()).toEqual(["refresh_token", "token-exchange"]);
});

test("an administrator's refusal names the identity provider, and keeps the login", async () => {
  const { company, policy, oauth, attempt, call, age } = await companyWorld();
  await attempt(oauth);
  policy.denies = true;
  age();
  await expect(call()).rejects.toMatchObject({ code: "needs_auth", message: containing(`${company.origin} refused`) });
  policy.denies = false;
  expect(await call()).toBe("ada");
});

test("logout revokes the company's refresh token too", async () => {
  const { box, company, oauth, records, attempt } = await companyWorld();
  await attempt(oauth);
  const held = () => company.provider.RefreshToken.find(refreshToken);
  const { refreshToken } = records()[0].identity.tokens;
  expect(await held()).toBeDefined();
  expect((await box.json(["logout", "app"])).json.revoked).toBe(true);
  expect(await held()).toBeUndefined();
});

test("a ready ID token needs no login command", async () => {
  const { company, oauth, configure, call } = await companyWorld();
  const claims = { iss: company.origin, aud: companyClient.client_id, sub: "grace" };
  const idToken = await signedBy(company.signingKey, "JWT", claims);
  configure({ ...oauth, identityProvider: { ...oauth.identityProvider, idToken } });
  expect(await call()).toBe("grace");
});

test("without an issuer, the login stops before any browser", async () => {
  const { company, provider, oauth, attempt } = await companyWorld();
  expect(await attempt({ ...oauth, issuer: undefined })).toMatchObject({ hint: containing(provider.origin) });
  expect(company.requests).toEqual([]);
});

test("a stored company login is not sent to an identity provider that the entry names later", async () => {
  const { oauth, configure, attempt, call, age } = await companyWorld();
  const { provider: other } = await scriptedWorld();
  await attempt(oauth);
  age();
  configure({ ...oauth, identityProvider: { ...oauth.identityProvider, issuer: other.origin } });
  await expect(call()).rejects.toMatchObject({ code: "needs_auth" });
  expect(other.requests).toEqual([]);
});
