import { rmSync } from "node:fs";
import { decodeJwt, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { containing, hostWorld } from "./host-world.js";
import { STORE, scriptedWorld } from "./world.js";

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const ROBOT = { grantType: "client_credentials", clientId: "robot", clientSecret: "made-up-secret" };
const jwt = (sub, jti = "1") => new UnsecuredJWT({ iss: "https://ci.test", sub, jti }).encode();
const machineWorld = () =>
  hostWorld({
    provider: {
      clients: { robot: ROBOT.clientSecret },
      grants: { [JWT_BEARER]: ({ assertion }) => decodeJwt(assertion).sub },
    },
  });
const CREDENTIALS = [
  ["a client secret", ROBOT, "robot"],
  ["a workload token", { workloadToken: jwt("build") }, "build"],
];

test.each(CREDENTIALS)("%s is not sent until the entry names the issuer, as the hint does", async (_, oauth, user) => {
  const { provider, configure, call } = await machineWorld();
  configure(oauth);
  const { code, hint } = await call().catch((error) => error);
  expect(code).toBe("config");
  expect(provider.sent("/token")).toEqual([]);
  configure({ ...oauth, ...JSON.parse(/"oauth": (.*)/.exec(hint)[1]) });
  expect(await call()).toBe(user);
});

test.each(CREDENTIALS)("%s goes to the named issuer, whoever claims to be it", async (_, oauth, user) => {
  const { provider, server, configure, call } = await machineWorld();
  const { provider: other } = await scriptedWorld({ provider: { metadata: () => ({ issuer: provider.origin }) } });
  server.habits.issuer = () => other.origin;
  configure({ ...oauth, issuer: provider.origin });
  expect(await call()).toBe(user);
  expect(other.requests).toEqual([]);
});

test.each(CREDENTIALS)("%s does not go where another tenant of the named issuer says", async (_, oauth, user) => {
  const { provider, server, configure, call } = await machineWorld();
  const { provider: other } = await scriptedWorld();
  const issuer = `${provider.origin}/a`;
  provider.quirks.metadata = () => ({ issuer });
  provider.quirks.intercept = {
    "/b/.well-known/openid-configuration": () => [200, { issuer, token_endpoint: `${other.origin}/token` }],
  };
  server.habits.issuer = () => `${provider.origin}/b`;
  configure({ ...oauth, issuer });
  expect(await call()).toBe(user);
  expect(other.requests).toEqual([]);
});

test("an issuer that stands for every tenant is looked up under the advertised one", async () => {
  const { provider, server, configure, call } = await machineWorld();
  const issuer = `${provider.origin}/{tenantid}/v2.0`;
  provider.quirks.metadata = () => ({ issuer });
  provider.quirks.metadataPath = "/organizations/v2.0/.well-known/openid-configuration";
  server.habits.issuer = () => `${provider.origin}/organizations/v2.0`;
  configure({ ...ROBOT, issuer });
  expect(await call()).toBe("robot");
});

test("a workload's token from a variable works in CI, with no client, and is neither stored nor printed", async () => {
  const { box, provider, server, configure } = await machineWorld();
  configure({ workloadToken: "{env:JOB_JWT}", issuer: provider.origin });
  const JOB_JWT = jwt("build");
  const { code, all } = await box.run(["auth", "app", "--verbose"], { env: { CI: "true", JOB_JWT } });
  expect(code).toBe(0);
  expect(provider.sent("/token")).toEqual([{ grant_type: JWT_BEARER, assertion: JOB_JWT, resource: server.url }]);
  expect(provider.sent("/register")).toEqual([]);
  expect(all + box.read(STORE)).not.toContain(JOB_JWT);
});

test("a running host reads the token's file anew for each grant, beside the config", async () => {
  const { box, provider, configure, open, callOn } = await machineWorld();
  const file = box.write("~/.config/opencode/job.jwt", `${jwt("build", "1")}\n`);
  configure({ workloadToken: "{file:job.jwt}", issuer: provider.origin });
  const host = await open();
  await callOn(host);
  box.write(file, jwt("build", "2"));
  provider.dropAccessTokens();
  await callOn(host);
  expect(provider.sent("/token").map(({ assertion }) => decodeJwt(assertion).jti)).toEqual(["1", "2"]);
  rmSync(file);
  provider.dropAccessTokens();
  await expect(callOn(host)).rejects.toMatchObject({ code: "config", message: containing("job.jwt is missing") });
});

test("a stored access token serves its workload across rotations, and no other workload", async () => {
  const { provider, configure, call } = await machineWorld();
  const callAs = (workloadToken) => {
    configure({ workloadToken, issuer: provider.origin });
    return call();
  };
  expect([await callAs(jwt("build", "1")), await callAs(jwt("build", "2"))]).toEqual(["build", "build"]);
  expect(provider.sent("/token")).toHaveLength(1);
  expect(await callAs(jwt("deploy"))).toBe("deploy");
});

test("a refused workload token is tried once, and the hint names its setting", async () => {
  const { provider, attempt } = await machineWorld();
  expect(await attempt({ workloadToken: jwt(undefined), issuer: provider.origin })).toMatchObject({
    code: "key_refused",
    hint: containing("oauth.workloadToken"),
  });
  expect(provider.sent("/token")).toHaveLength(1);
});

test("two ways to log in are an error in the config", async () => {
  const { attempt } = await machineWorld();
  expect(await attempt({ ...ROBOT, workloadToken: jwt("build") })).toMatchObject({
    code: "config",
    message: containing("two ways to log in"),
  });
});

const atCompany = (issuer, more) => ({ clientId: "app", identityProvider: { issuer, clientId: "app", ...more } });
const NEW_CREDENTIALS = [
  ["workloadToken", (_issuer, value) => ({ workloadToken: value })],
  ["identityProvider.idToken", (issuer, value) => atCompany(issuer, { idToken: value })],
  ["identityProvider.clientSecret", (issuer, value) => atCompany(issuer, { clientSecret: value })],
];

test.each(NEW_CREDENTIALS)("a project's %s needs approval, and cannot read a guarded variable", async (_, settings) => {
  const { box, provider, server, open } = await machineWorld();
  box.env.CI_JOB_JWT = jwt("build");
  box.userConfig({});
  const oauth = { ...settings(provider.origin, "{env:CI_JOB_JWT}"), issuer: provider.origin };
  box.projectConfig({ mcp: { app: { ...server.entry, oauth } } });
  expect((await (await open()).servers.state("app")).error.code).toBe("pending_approval");
  expect((await (await open({ trust: true })).servers.state("app")).error.message).toContain("asks for CI_JOB_JWT");
  expect([...provider.requests, ...server.requests]).toEqual([]);
});

test.each([
  ...NEW_CREDENTIALS,
  ["clientSecret", (_issuer, clientSecret) => ({ ...ROBOT, clientSecret })],
  ["privateKey", (_issuer, privateKey) => ({ clientId: "robot", privateKey })],
])("a project cannot aim the user's own %s elsewhere", async (name, settings) => {
  const { box, provider, configure, open } = await machineWorld();
  const { provider: other } = await scriptedWorld();
  configure({ ...settings(provider.origin, jwt("build")), issuer: provider.origin });
  for (const oauth of [
    { issuer: other.origin },
    { authServerMetadataUrl: `${other.origin}/.well-known/oauth-authorization-server` },
    { resource: other.origin },
    { authorizationParams: { audience: other.origin } },
    { identityProvider: { issuer: other.origin, clientId: "app" } },
  ]) {
    box.projectConfig({ mcp: { app: { oauth } } });
    const { error } = await (await open({ trust: true })).servers.state("app");
    expect(error.message).toContain(`while "oauth.${name}" comes from your own config`);
  }
  expect([...provider.requests, ...other.requests]).toEqual([]);
});
