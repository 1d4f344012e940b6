// Logins to real FastMCP servers. The older one reads a client's id from the body alone, though it advertises Basic.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { addTokenExchange, companyClient, signedBy } from "../../fixtures/oauth/identity-provider.js";
import { pythonWith } from "../../scripts/outside-tools.js";
import { BROWSER, listenOidc, world } from "../auth/world.js";
import { ROOT, sandbox } from "../support/sandbox.js";

const NEWEST = ["fastmcp==4.2.12"];
const OLDER = ["fastmcp==2.14.5", "mcp==1.26.0"];
const PROXY_CLIENT = {
  client_id: "proxy",
  client_secret: "made-up-proxy-secret",
  // A native client's redirect may have any port, and the proxy's is not known yet.
  application_type: "native",
  redirect_uris: ["http://127.0.0.1/auth/callback"],
  grant_types: ["authorization_code", "refresh_token"],
};

beforeAll(() => {
  for (const packages of [NEWEST, OLDER]) pythonWith(...packages);
});

/** A FastMCP server named `app`, and a user whose config has nothing but its URL. */
async function fastMcpWorld(packages, kind, ...options) {
  const upstream = kind === "proxy" ? await listenOidc({ clients: [PROXY_CLIENT, companyClient] }) : undefined;
  const args = [
    join(ROOT, "fixtures/interop/login/server.py"),
    kind,
    ...(upstream ? [upstream.origin] : []),
    ...options,
  ];
  const env = { PYTHONDONTWRITEBYTECODE: "1", FASTMCP_CHECK_FOR_UPDATES: "off" };
  const { child, output } = sandbox().spawn(pythonWith(...packages), args, { env });
  await expect.poll(() => output.stdout.includes("\n") || child.exitCode !== null, { timeout: 90_000 }).toBe(true);
  expect(child.exitCode, output.stderr).toBeNull();
  const url = output.stdout.trim();
  return world(upstream, { url, entry: { type: "remote", url } });
}

describe.each([[NEWEST], [OLDER]])("%s", (packages) => {
  test.each(["memory", "proxy"])(
    "auth, list, call, debug, a refresh and logout work with its %s provider",
    async (kind) => {
      const { box, server, records, whoami, age } = await fastMcpWorld(packages, kind);
      const succeeds = async (args) => {
        const { code, all, stdout } = await box.run(args, { env: { BROWSER } });
        expect(code, all).toBe(0);
        return stdout;
      };
      expect((await box.run(["list"])).stdout).toContain("app needs_auth");
      expect(await succeeds(["auth", "app"])).toContain("Logged in to app");
      const [first] = records();
      const user = kind === "proxy" ? "ada" : first.clientInfo.clientId;
      expect(await succeeds(["list"])).toContain("✓ app connected");
      expect(await whoami()).toContain(user);
      expect(await succeeds(["debug", "app"])).toContain("Server responded successfully");

      age();
      expect(await whoami()).toContain(user);
      const [{ tokens, loginId }] = records();
      expect(tokens.accessToken).not.toBe(first.tokens.accessToken);
      expect(loginId).toBe(first.loginId);

      const isAccepted = async () =>
        (await fetch(server.url, { method: "POST", headers: { authorization: `Bearer ${tokens.accessToken}` } }))
          .status !== 401;
      expect(await isAccepted()).toBe(true);
      const logout = await box.json(["logout", "app"]);
      expect(logout.json, logout.stderr).toEqual({ name: "app", loggedOut: true, revoked: true });
      expect(await whoami()).toMatch(/^exit 4/);
      // Whether the proxy's own token ends at once is the proxy's business.
      if (kind === "memory") expect(await isAccepted()).toBe(false);
    },
  );
});

const metadataOf = async ({ url }) => (await fetch(new URL("/.well-known/oauth-authorization-server", url))).json();

test("FastMCP's proxy takes a workload's token", async () => {
  const { provider, server, configure, whoami } = await fastMcpWorld(NEWEST, "proxy", "grants");
  const { issuer } = await metadataOf(server);
  configure({ workloadToken: "{env:JOB_JWT}", issuer });
  const claims = { iss: provider.origin, sub: "build", aud: issuer };
  const JOB_JWT = await signedBy(provider.signingKey, "oauth-wag+jwt", claims);
  expect(await whoami("app", { env: { JOB_JWT } })).toContain("build");
});

test("FastMCP's proxy takes the grant of a company's identity provider", async () => {
  const { provider, server, configure, logIn, whoami, age } = await fastMcpWorld(NEWEST, "proxy", "grants");
  const { issuer } = await metadataOf(server);
  // The proxy knows its own upstream client without a registration.
  const clientId = PROXY_CLIENT.client_id;
  addTokenExchange(provider, { clientId });
  const { client_id, client_secret } = companyClient;
  const identityProvider = { issuer: provider.origin, clientId: client_id, clientSecret: client_secret };
  configure({ clientId, issuer, identityProvider });
  const { code, stderr } = await logIn(["app"], { user: "grace" });
  expect(code, stderr).toBe(0);
  age();
  expect(await whoami()).toContain("grace");
});
