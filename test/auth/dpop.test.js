// Against a real oidc-provider, which binds the tokens, and a server that checks each proof.
import { expect, test } from "vitest";
import { visit } from "../../fixtures/oauth/visit.js";
import { containing, hostWorld, LOGGED_IN } from "./host-world.js";
import { oidcWorld } from "./world.js";

const REQUIRED = { dpop_bound_access_tokens_required: true };
const dpopWorld = (options) => hostWorld({ metadata: REQUIRED, ...options }, oidcWorld);
const schemes = ({ requests }) => [
  ...new Set(requests.flatMap(({ headers }) => headers.authorization?.split(" ")[0] ?? [])),
];

test("the command logs in, calls and refreshes with one stored key, and nonces at both servers", async () => {
  const { box, provider, server, records, logIn, whoami, age } = await oidcWorld({
    metadata: REQUIRED,
    requiresNonce: true,
  });
  server.habits.nonce = "made-up-nonce";
  expect((await logIn()).code).toBe(0);
  const [{ tokens }] = records();
  age();
  expect(await whoami()).toBe("ada");
  expect(provider.grants.at(-1)).toBe("refresh_token");
  expect(records()[0].tokens.dpopKey).toEqual(tokens.dpopKey);
  expect(schemes(server)).toEqual(["DPoP"]);
  const { code, all } = await box.run(["debug", "app", "--verbose"]);
  expect([code, all]).toEqual([0, containing("with DPoP")]);
  expect(all).not.toContain(tokens.dpopKey.privateJwk.d);
});

test.each([
  ["its metadata lists algorithms", { dpop_signing_alg_values_supported: ["ES256"] }, undefined, "DPoP"],
  ["its challenge offers DPoP", {}, 'Bearer, DPoP algs="ES256"', "DPoP"],
  ["only the provider offers DPoP", {}, undefined, "Bearer"],
  ["it offers no algorithm that we have", { dpop_signing_alg_values_supported: ["ES256K"] }, undefined, "Bearer"],
])("the scheme follows the server when %s", async (_, metadata, challenge, scheme) => {
  const { server, attempt, call } = await dpopWorld({ metadata });
  server.habits.challenge = challenge;
  await attempt();
  expect(await call()).toBe("ada");
  expect(schemes(server)).toEqual([scheme]);
});

test("a request that is redirected or rate-limited gets a fresh proof for its own address", async () => {
  const { provider, server, attempt, call } = await dpopWorld();
  await attempt();
  const diversions = [
    [429, { "retry-after": "0" }],
    [307, { location: "/mcp/moved" }],
  ];
  server.habits.divert = () => diversions.shift();
  expect(await call()).toBe("ada");
  expect(server.requests.map(({ url }) => url)).toContain("/mcp/moved");
  expect(provider.grants).not.toContain("refresh_token");
  const proofs = server.requests.flatMap(({ headers }) => headers.dpop ?? []);
  expect(new Set(proofs).size).toBe(proofs.length);
});

test("a token request that is rate-limited gets a fresh proof", async () => {
  const { provider, attempt } = await hostWorld({ server: { challenge: "DPoP" } });
  const limits = [[429, "", { "retry-after": "0" }]];
  provider.quirks.intercept = { "/token": () => limits.shift() };
  await attempt();
  const proofs = provider.requests.flatMap(({ headers }) => headers.dpop ?? []);
  expect(new Set(proofs).size).toBe(2);
});

test("a device login gets a bound token through the provider's nonce", async () => {
  const { server, attempt, call } = await dpopWorld({ requiresNonce: true });
  const onVisit = ({ url }) => visit(url, { user: "grace" });
  expect(await attempt({}, { device: true, onVisit })).toMatchObject(LOGGED_IN);
  expect(await call()).toBe("grace");
  expect(schemes(server)).toEqual(["DPoP"]);
});

test("client credentials get a bound token", async () => {
  const robot = { client_id: "robot", client_secret: "made-up-secret" };
  const { provider, server, configure, call } = await dpopWorld({
    requiresNonce: true,
    clients: [{ ...robot, grant_types: ["client_credentials"], redirect_uris: [], response_types: [] }],
  });
  configure({ ...robot, grantType: "client_credentials", issuer: provider.origin });
  expect(await call()).toBe("robot");
  expect(schemes(server)).toEqual(["DPoP"]);
});

test("a bearer token is no login when the server requires a bound one", async () => {
  const { records, attempt } = await hostWorld({ server: { metadata: () => REQUIRED } });
  expect(await attempt()).toMatchObject({ code: "protocol", message: containing("gave a bearer token") });
  expect(records()).toEqual([]);
});

test("a bearer token is used as one when the server only offers DPoP", async () => {
  const { server, attempt, call } = await hostWorld({ server: { challenge: "Bearer, DPoP" } });
  await attempt();
  expect(await call()).toBe("ada");
  expect(schemes(server)).toEqual(["Bearer"]);
});

test("a provider that demands a proof gets one, though the server does not mention DPoP", async () => {
  const demand = (_form, _response, { headers }) => (headers.dpop ? undefined : [400, { error: "invalid_dpop_proof" }]);
  const { attempt } = await hostWorld({ provider: { intercept: { "/token": demand } } });
  expect(await attempt()).toMatchObject(LOGGED_IN);
});

test("a provider that keeps asking for a nonce is refused in its own words", async () => {
  const { provider, attempt } = await hostWorld({ server: { challenge: "DPoP" } });
  provider.quirks.intercept = { "/token": () => [400, { error: "use_dpop_nonce" }, { "dpop-nonce": "made-up" }] };
  expect(await attempt()).toMatchObject({ code: "needs_auth", message: containing("use_dpop_nonce") });
  expect(provider.sent("/token")).toHaveLength(2);
});
