import { once } from "node:events";
import { chmodSync } from "node:fs";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { visit } from "../../fixtures/oauth/visit.js";
import { addressFrom, BROWSER, isCallback, scriptedWorld } from "../auth/world.js";
import { hasTerminal } from "../support/sandbox.js";
import { listen, scripted } from "../support/servers.js";

const redirectOf = (url) => new URL(new URL(url).searchParams.get("redirect_uri"));

test("a paused login is not disturbed by list, a second login or a forged answer", async () => {
  const { box, provider, begin, logIn, whoami } = await scriptedWorld();
  const first = await begin(["app"], { input: "" });
  expect((await box.json(["list"])).json.servers[0].status).toBe("needs_auth");
  expect(provider.sent("/register")).toHaveLength(1);
  expect((await logIn(["app"], { user: "grace" })).code).toBe(0);

  const callback = redirectOf(first.url);
  expect(await visit(`${callback}?code=forged&state=wrong`)).toMatchObject({ status: 400 });
  expect(await visit(first.url)).toMatchObject({ status: 200, text: expect.stringContaining("Login successful") });
  expect((await first.done).code).toBe(0);
  expect(provider.sent("/token").map(({ code }) => code)).not.toContain("forged");
  expect(await whoami()).toBe("ada");
});

test("a busy pinned port is named, and any spelling of the redirect URI is used exactly, on loopback alone", async () => {
  const { provider, configure, begin, logIn } = await scriptedWorld();
  const squatter = await listen(() => {});
  configure({ callbackPort: squatter.port });
  expect(await logIn()).toMatchObject({ code: 2, stderr: expect.stringContaining(`port ${squatter.port} is in use`) });
  expect(provider.sent("/register")).toEqual([]);

  configure({ redirectUri: "http://localhost/callback" });
  const { url, done } = await begin();
  const redirect = redirectOf(url);
  expect(redirect.href).toMatch(/^http:\/\/localhost:\d+\/callback$/);
  // A listener on every address would answer on this one too.
  if (process.platform === "linux")
    await expect(once(connect(redirect.port, "127.0.0.2"), "connect")).rejects.toThrow("ECONNREFUSED");
  await visit(url);
  expect((await done).code).toBe(0);
  expect(provider.sent("/register")[0].redirect_uris).toEqual([redirect.href]);
  expect(provider.sent("/token")[0].redirect_uri).toBe(redirect.href);
});

test("with no browser the redirect URL can be pasted, and its state is checked", async () => {
  const { box, provider, configure, begin } = await scriptedWorld({
    provider: { clients: { "id-from-a-variable": undefined } },
  });
  configure({ clientId: "{env:CLIENT_ID}" });
  const env = { BROWSER, BROWSER_LOG: box.path("opened"), CLIENT_ID: "id-from-a-variable" };
  const { url, child, output, done } = await begin(["app"], { env });
  const { url: redirect } = await visit(url, { stopAt: isCallback });
  child.stdin.write(`${redirect.replace("state=", "state=x")}\n`);
  await expect.poll(() => output.stderr).toContain("Still waiting");
  expect(provider.sent("/token")).toEqual([]);
  child.stdin.write(`  "${redirect}"\r\n`);
  expect((await done).code).toBe(0);
  expect(box.exists("opened")).toBe(false);
});

test("in CI a browser login fails before any request, and names the alternatives", async () => {
  const { box, server } = await scriptedWorld();
  const { code, stderr } = await box.run(["auth", "app"], { env: { CI: "true", BROWSER } });
  expect(code).toBe(4);
  expect(stderr).toMatch(/client_credentials.*Authorization.*--device/s);
  expect(server.requests).toEqual([]);
});

test("a server that lets anyone list is logged in to all the same, with what its refusal of a call said", async () => {
  const { box, configure, records, logIn, whoami } = await scriptedWorld({
    server: { isOpen: (method) => method !== "tools/call", challenge: 'Bearer scope="mail"' },
  });
  expect((await box.run(["list"])).code).toBe(0);
  expect(await whoami()).toMatch(/^exit 4: .*Run: mcp auth app/s);
  expect(await logIn()).toMatchObject({ code: 0, query: { scope: "mail" } });
  expect(records()[0].tokens.accessToken).toMatch(/^access-/);
  expect(await whoami()).toBe("ada");
  configure({ scope: "calendar" });
  expect((await logIn()).query.scope).toBe("calendar");
});

test("a configured Authorization header or oauth: false turns login off", async () => {
  const { box, provider, server, whoami } = await scriptedWorld();
  box.userConfig({
    mcp: {
      app: { ...server.entry, headers: { Authorization: "Bearer made-up-key" } },
      off: { ...server.entry, oauth: false },
      local: scripted(),
    },
  });
  expect(await whoami()).toMatch(/^exit 3: .*refused the configured Authorization header/);
  const refusals = await Promise.all(["app", "off", "local"].map((name) => box.run(["auth", name])));
  expect(refusals).toMatchObject(
    ["Authorization header", "OAuth turned off", "local server"].map((words) => ({
      code: 2,
      stderr: expect.stringContaining(words),
    })),
  );
  expect(provider.requests).toEqual([]);
});

test("the browser gets one argument and no shell, and only an https or loopback address", async () => {
  const { box, provider } = await scriptedWorld();
  const env = { BROWSER: `${process.execPath} ${BROWSER} --new-tab %s`, BROWSER_LOG: box.path("opened") };
  for (const address of ["file:///made-up", "made-up:$(touch marker)", "http://login.test/authorize"]) {
    provider.quirks.metadata = () => ({ authorization_endpoint: address });
    const { code, stderr } = await box.run(["auth", "app"], { env });
    expect([code, stderr]).toEqual([3, expect.stringContaining("neither https nor on this machine")]);
  }
  expect(box.exists("opened")).toBe(false);

  provider.quirks.metadata = (origin) => ({
    authorization_endpoint: `${origin}/authorize?x=$(touch marker);\`touch marker\``,
  });
  expect((await box.run(["auth", "app"], { env })).code).toBe(0);
  expect(box.lines("opened").map(JSON.parse)).toEqual([["--new-tab", expect.stringContaining("/authorize?x=")]]);
  expect(box.exists("marker")).toBe(false);
});

test("a denied login shows the provider's words as text, and keeps the old one", async () => {
  const { provider, records, logIn } = await scriptedWorld();
  await logIn();
  const before = records();
  provider.quirks.answer = () => ({ error: "access_denied", error_description: "<b>No</b> \x1b[2J" });
  const { code, stderr, page } = await logIn();
  expect([code, page.status]).toEqual([4, 400]);
  expect(stderr).toContain("access_denied: <b>No</b> \\x1b[2J");
  expect(page.text).toMatch(/Login failed.*&#60;b&#62;No/s);
  expect(records()).toEqual(before);
});

test("a server in no config is logged in to and out of by its URL", async () => {
  const { box, server, records, logIn } = await scriptedWorld();
  const call = () => box.run(["call", "whoami", "--url", server.url]);
  expect((await call()).stderr).toContain(`Run: mcp auth --url ${server.url}`);
  await logIn(["--url", server.url]);
  expect((await call()).stdout).toBe("ada\n");
  expect((await box.run(["logout", "--url", server.url])).code).toBe(0);
  expect(records()).toEqual([]);
});

test.runIf(hasTerminal)(
  "on a terminal a call offers the login and carries on, and auth picks and confirms",
  async () => {
    const { box, provider } = await scriptedWorld();
    const answer = async ({ child, output }, question, keys) => {
      await expect.poll(() => output.stdout).toContain(question);
      child.stdin.write(keys);
    };
    const call = box.terminal(["call", "app_whoami"], { env: { BROWSER, BROWSER_IDLE: "1" } });
    await answer(call, "Log in now?", "\r");
    const { url } = await visit(await addressFrom(call), { stopAt: isCallback });
    await answer(call, "paste", `${url}\r`);
    expect(await call.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/Logged in to app.*ada/s) });

    const again = box.terminal(["auth"]);
    await answer(again, "Log in to which server?", "\r");
    await answer(again, "Log in again?", "n");
    expect(await again.done).toMatchObject({ code: 0, stdout: expect.stringContaining("Kept the login") });
    expect(provider.sent("/authorize")).toHaveLength(1);
  },
);

test.runIf(process.platform === "linux")("without BROWSER, the system's opener gets the address", async () => {
  const { box, whoami } = await scriptedWorld();
  chmodSync(box.write("bin/xdg-open", `#!/bin/sh\nexec "${process.execPath}" "${BROWSER}" "$@"\n`), 0o755);
  const env = { PATH: `${box.path("bin")}:${box.env.PATH}` };
  expect((await box.run(["auth", "app"], { env })).code).toBe(0);
  expect(await whoami()).not.toMatch(/^exit/);
});
