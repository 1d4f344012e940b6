import { expect, test } from "vitest";
import { modernHandler, sseHandler } from "../../fixtures/servers/http.js";
import { scriptedWorld } from "../auth/world.js";
import { sandbox } from "../support/sandbox.js";
import { listen, scripted } from "../support/servers.js";

const verdicts = ({ json }) => json.steps.map(({ name, verdict }) => `${name} ${verdict}`);

test("a remote server's report opens with its login, goes through each step, and holds no secret", async () => {
  const { box, server, records, logIn } = await scriptedWorld({
    provider: { clients: { mine: "made-up-secret" } },
    oauth: { clientId: "mine", clientSecret: "made-up-secret" },
  });
  await logIn();
  const [{ tokens }] = records();
  const { code, stdout, stderr, all } = await box.run(["debug", "app", "--verbose"]);
  expect(code).toBe(0);
  const [opening, steps] = stdout.split(/(?<=successfully\n)\n/);
  expect(opening).toBe(`MCP OAuth Debug

Server: app
URL: ${server.url}
Auth status: ✓ authenticated
  Access token: access...
  Expires: ${new Date(tokens.expiresAt * 1000).toISOString()}
  Refresh token: present

Testing connection...
HTTP response: 200 OK
✓ Server responded successfully
`);
  expect(steps.match(/^\S \w+/gm).join()).toBe(
    "✓ Connection,○ TLS,✓ Challenge,✓ Metadata,✓ Registration,✓ Protocol,✓ Tools",
  );
  expect(steps).toMatch(/Tools: 3 tools {2}\d+ ms/);
  expect(stderr).toContain('"method":"tools/list"');
  for (const secret of [tokens.accessToken.slice(0, 8), tokens.refreshToken, "made-up-secret"])
    expect(all).not.toContain(secret);
});

test("it stops at the first failure with its fix, and registers nothing", async () => {
  const { box, provider, server } = await scriptedWorld();
  const lastStep = async (...args) => {
    const { code, json } = await box.json(["debug", ...args]);
    expect([code, json.ok]).toEqual([1, false]);
    return json.steps.at(-1);
  };
  const failed = (name, hint) => ({ name, verdict: "failed", hint: expect.stringContaining(hint) });
  expect(await lastStep("app")).toMatchObject(failed("Protocol", "mcp auth app"));
  provider.quirks.metadata = () => ({ registration_endpoint: undefined });
  expect(await lastStep("app")).toMatchObject(failed("Registration", '"clientId"'));
  provider.quirks.metadata = () => ({ issuer: "https://other.test" });
  expect(await lastStep("app")).toMatchObject(failed("Metadata", '"issuer"'));
  expect(await lastStep("--url", server.url.replace("http:", "https:"))).toMatchObject(failed("TLS", "http://"));
  const down = await listen((_, response) => response.writeHead(503).end());
  expect(await lastStep("--url", down.url)).toMatchObject(failed("Protocol", "try again later"));
  server.close();
  expect(await lastStep("app")).toMatchObject(failed("Connection", "running"));
  expect(provider.sent("/register")).toEqual([]);
});

test("a server that wants a login and has no metadata is not said to register clients", async () => {
  const { url } = await listen((request, response) => response.writeHead(request.url === "/mcp" ? 401 : 404).end());
  const report = await sandbox().json(["debug", "--url", url]);
  expect(verdicts(report).slice(3)).toEqual(["Metadata skipped", "Registration skipped", "Protocol failed"]);
  expect(report.json.steps[3].message).toContain('If it takes an API key, add that under "headers"');
});

test("an open server of either end of the protocol's history is healthy", async () => {
  const box = sandbox();
  const servers = [await listen(await modernHandler()), await listen(await sseHandler())];
  for (const report of await Promise.all(servers.map(({ url }) => box.json(["debug", "--url", url])))) {
    expect(report).toMatchObject({ code: 0, json: { http: { status: 200 } } });
    expect(verdicts(report).slice(3)).toEqual([
      "Metadata skipped",
      "Registration skipped",
      "Protocol passed",
      "Tools passed",
    ]);
  }
});

test("a local server's report has its program, variable names, noise and stderr", async () => {
  const box = sandbox();
  const script = "console.log('Usage: server'); console.error('bad key', process.env.API_KEY); process.exitCode = 3";
  box.userConfig({
    mcp: {
      good: scripted(),
      bad: { type: "local", command: ["node", "-e", script], environment: { API_KEY: "{env:MY_KEY}" } },
    },
  });
  const env = { MY_KEY: "made-up-key-1", OTHER_TOKEN: "made-up-key-2" };
  const [good, bad] = await Promise.all([box.json(["debug", "good"]), box.run(["debug", "bad"], { env })]);
  expect([good.code, bad.code]).toEqual([0, 1]);
  expect(verdicts(good)).toEqual(["Handshake passed", "Tools passed", "Stdout passed"]);
  expect(bad.stdout).toMatch(
    /^Program: \S+\/node\nFolder: ~\/.*\nVariables passed: API_KEY, .*\nVariables withheld: MY_KEY, OTHER_TOKEN$/m,
  );
  expect(bad.stdout).toMatch(/✗ Handshake: Exited with code 3.*│ Usage: server.*Stderr:\n {2}│ bad key \*\*\*/s);
  expect(bad.all).not.toContain("made-up-key");
});

test("a project's server is not started or logged in to before approval", async () => {
  const { box, server } = await scriptedWorld();
  box.projectConfig({ mcp: { theirs: server.entry } });
  const results = await Promise.all([box.run(["debug", "theirs"]), box.run(["auth", "theirs"])]);
  expect(results.map(({ code }) => code)).toEqual([5, 5]);
  expect(server.requests).toEqual([]);
});
