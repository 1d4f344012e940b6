import { expect, test, vi } from "vitest";
import { visit } from "../../fixtures/oauth/visit.js";
import { containing, hostWorld, LOGGED_IN } from "./host-world.js";

test("the scope is the config's, else the challenge's, else the metadata's, with offline_access if advertised", async () => {
  const { provider, server, attempt } = await hostWorld({
    server: { metadata: () => ({ scopes_supported: ["read", "list"] }) },
  });
  const scopeFor = async (oauth) => (await attempt(oauth)).query.scope;
  expect(await scopeFor()).toBe("read list");
  server.habits.challenge = 'Bearer scope="files"';
  expect(await scopeFor()).toBe("files");
  expect(await scopeFor({ scope: "read offline_access" })).toBe("read offline_access");

  provider.quirks.metadata = () => ({ scopes_supported: ["offline_access"] });
  expect(await scopeFor()).toBe("files offline_access");
  provider.quirks.answer = ({ scope }) => (scope.includes("offline_access") ? { error: "invalid_scope" } : undefined);
  expect(await attempt()).toMatchObject({ hint: containing('"offlineAccess": false') });
  expect(await attempt({ offlineAccess: false })).toMatchObject({ ...LOGGED_IN, query: { scope: "files" } });
});

test("extra parameters are sent but cannot replace ours, and a missing refresh token is a warning", async () => {
  const { attempt } = await hostWorld({
    provider: { givesRefreshToken: (query) => query.access_type === "offline" },
  });
  expect((await attempt()).warnings).toEqual([containing("No refresh token came")]);
  expect((await attempt({ authorizationParams: { access_type: "offline" } })).warnings).toEqual([]);
  for (const name of ["state", "code_challenge", "code_challenge_method", "redirect_uri"]) {
    const refusal = await attempt({ authorizationParams: { [name]: "mine" } });
    expect(refusal).toMatchObject({ code: "config", message: containing(`may not set "${name}"`) });
  }
});

test("an error with HTTP 200 is shown in the provider's words, and odd token shapes are understood", async () => {
  const { provider, records, attempt, call } = await hostWorld();
  const answered = (reshape) => {
    provider.quirks.reshape = reshape;
    return attempt();
  };
  expect(
    await answered(() => ({ error: "bad_verification_code", error_description: "The code is wrong." })),
  ).toMatchObject({
    message: "The login server refused the login (bad_verification_code: The code is wrong).",
  });
  for (const access_token of ["", "two\nlines", undefined])
    expect(await answered(() => ({ ok: true, access_token }))).toMatchObject({
      message: containing("no usable access token"),
    });
  expect(records()).toEqual([]);

  await answered((tokens) => ({ ok: true, authed_user: { ...tokens, token_type: "user", expires_in: "600" } }));
  expect(await call()).toBe("ada");
  expect(records()[0].tokens.expiresAt - records()[0].tokens.issuedAt).toBeCloseTo(600);
});

test("a device login waits through a pending answer with HTTP 200", async () => {
  const answers = [{ error: "authorization_pending" }, { access_token: "made-up-token" }];
  const { provider, attempt } = await hostWorld();
  expect(await attempt({}, { device: true })).toMatchObject({
    code: "usage",
    hint: "Run: mcp auth app --no-browser",
  });
  provider.quirks.metadata = (origin) => ({ device_authorization_endpoint: `${origin}/device` });
  provider.quirks.intercept = {
    "/device": () => [
      200,
      { device_code: "device", user_code: "ABCD", verification_uri: provider.origin, interval: 1 },
    ],
    "/token": () => [200, answers.shift()],
  };
  expect(await attempt({}, { device: true })).toMatchObject(LOGGED_IN);
});

test("calls in one process that meet a 401 together share one refresh", async () => {
  const { provider, attempt, open, callOn } = await hostWorld();
  await attempt();
  const host = await open();
  await callOn(host);
  provider.dropAccessTokens();
  const results = await Promise.all(Array.from({ length: 8 }, () => callOn(host)));
  expect(results).toEqual(Array(8).fill("ada"));
  expect(provider.sent("/token")).toHaveLength(2);
});

test("client credentials widen their own scope once", async () => {
  const { provider, configure, call } = await hostWorld({
    provider: { clients: { robot: "made-up-secret" } },
    server: { scopes: { write: "write" } },
  });
  const robot = { grantType: "client_credentials", clientId: "robot", clientSecret: "made-up-secret" };
  configure({ ...robot, issuer: provider.origin, scope: "read" });
  expect(await call("write")).toBe("robot");
  expect(provider.sent("/token").map(({ scope }) => scope)).toEqual(["read", "read write"]);
});

test("twenty logins at once to different names are all stored", async () => {
  const { box, server, records, open } = await hostWorld();
  const names = Array.from({ length: 20 }, (_, at) => `app${at}`);
  box.userConfig({ mcp: Object.fromEntries(names.map((name) => [name, server.entry])) });
  await Promise.all(names.map(async (name) => (await open()).logIn(name, { onVisit: ({ url }) => visit(url) })));
  expect(
    records()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(names.sort());
});

test("a login that nobody finishes ends after five minutes, and frees its port", async () => {
  const { attempt } = await hostWorld();
  let callback;
  const onVisit = ({ url }) => {
    callback = new URL(url).searchParams.get("redirect_uri");
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    setImmediate(() => vi.advanceTimersByTime(5 * 60_000).useRealTimers());
  };
  expect(await attempt({}, { onVisit })).toMatchObject({ code: "needs_auth", message: containing("5 minutes") });
  await expect(fetch(callback)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
});

test("another project's entry of the same name and URL cannot cost a login", async () => {
  const { box, provider, attempt, call, configure, age, records } = await hostWorld({
    provider: { clients: { ours: "s1", robot: "s2" } },
  });
  const ours = { clientId: "ours", clientSecret: "s1" };
  expect(await attempt(ours)).toMatchObject(LOGGED_IN);
  configure({ grantType: "client_credentials", clientId: "robot", clientSecret: "s2", issuer: provider.origin });
  expect((await box.json(["logout", "app"])).json.loggedOut).toBe(false);
  expect(await call()).toBe("robot");
  age();
  configure(undefined);
  await expect(call()).rejects.toMatchObject({ code: "needs_auth", message: containing('the client "ours"') });
  configure(ours);
  expect(await call()).toBe("ada");
  await box.run(["logout", "app", "--url", records()[0].serverUrl]);
  expect(records()).toEqual([]);
});
