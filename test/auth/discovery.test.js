import { expect, test } from "vitest";
import { protectedServer } from "../../fixtures/oauth/protected-server.js";
import { visit } from "../../fixtures/oauth/visit.js";
import { listen } from "../support/servers.js";
import { containing, hostWorld, LOGGED_IN } from "./host-world.js";

test("the resource is sent as advertised, as configured or not at all, on every request", async () => {
  const { provider, server, attempt, call, age } = await hostWorld({
    server: { metadata: (origin) => ({ resource: origin }) },
  });
  for (const [resource, sent] of [
    [undefined, server.origin],
    ["api://app", "api://app"],
    [false, undefined],
  ]) {
    const { query } = await attempt({ resource });
    age();
    await call();
    expect([query, ...provider.sent("/token").slice(-2)].map((request) => request.resource)).toEqual([
      sent,
      sent,
      sent,
    ]);
  }
  expect(provider.sent("/token")).toHaveLength(6);
});

test("metadata may describe the origin or a whole-segment prefix, and nothing else", async () => {
  const { server, attempt } = await hostWorld();
  const { origin } = server;
  const outcomes = [];
  for (const resource of [origin, `${origin}/mcp`, `${origin}/mcp/`, `${origin}/mc`, (await listen(() => {})).url]) {
    server.habits.metadata = () => ({ resource });
    const { status, code } = await attempt();
    outcomes.push(status ?? code);
  }
  expect(outcomes).toEqual([...Array(3).fill("authenticated"), "protocol", "protocol"]);
});

test("the challenge's address is tried first, then the path form, then the root", async () => {
  const root = "/.well-known/oauth-protected-resource";
  const { server, attempt } = await hostWorld({
    server: { metadataPath: root, challenge: 'Bearer resource_metadata="/gone"' },
  });
  expect(await attempt()).toMatchObject(LOGGED_IN);
  expect(server.requests.filter(({ method }) => method === "GET").map(({ url }) => url)).toEqual([
    "/gone",
    `${root}/mcp`,
    root,
  ]);
});

test("an issuer that differs from its address is refused with both values, until it is pinned", async () => {
  const { provider, server, attempt } = await hostWorld({
    provider: { metadataPath: "/.well-known/oauth-authorization-server/tenant" },
  });
  const { origin } = provider;
  server.habits.issuer = () => `${origin}/tenant`;
  expect(await attempt()).toMatchObject({
    message: `The login server should be ${origin}/tenant, but its metadata names the issuer ${origin}.`,
    hint: containing(`{"issuer": "${origin}"}`),
  });
  expect(await attempt({ issuer: `${origin}/other` })).toMatchObject({ code: "protocol" });
  expect(provider.sent("/authorize")).toEqual([]);
  expect(await attempt({ issuer: origin })).toMatchObject(LOGGED_IN);
});

test("a server without metadata says so, and works once its provider's is named", async () => {
  const { provider, attempt } = await hostWorld({ server: { metadataPath: "/hidden", challenge: "Bearer" } });
  expect(await attempt()).toMatchObject({ message: containing("publishes no OAuth metadata") });
  const authServerMetadataUrl = `${provider.origin}/.well-known/oauth-authorization-server`;
  expect(await attempt({ authServerMetadataUrl })).toMatchObject(LOGGED_IN);
});

test("a provider that does not advertise PKCE, or answers as another issuer, is refused", async () => {
  const { provider, attempt } = await hostWorld({
    provider: { metadata: () => ({ code_challenge_methods_supported: undefined }) },
  });
  expect(await attempt()).toMatchObject({ code: "protocol", hint: containing("assumePkce") });
  expect(await attempt({ assumePkce: true })).toMatchObject({ query: { code_challenge_method: "S256" } });
  provider.quirks.answer = () => ({ code: "made-up", iss: "https://other.test" });
  expect(await attempt({ assumePkce: true })).toMatchObject({
    message: containing("answered by https://other.test"),
  });
  expect(provider.sent("/token")).toHaveLength(1);
});

test("configured headers reach the MCP endpoint and no OAuth one", async () => {
  const { box, provider, server, open } = await hostWorld();
  box.userConfig({ mcp: { app: { ...server.entry, headers: { "X-Tenant": "canary" } } } });
  await (await open()).logIn("app", { onVisit: ({ url }) => visit(url) });
  const carrying = [...server.requests, ...provider.requests].filter(({ headers }) => headers["x-tenant"]);
  expect(carrying.map(({ url }) => url)).toEqual(["/mcp"]);
});

/** Puts `handler` in front of the world's server, and points the config at it. */
async function behind({ box, server }, handler) {
  const serve = protectedServer(server.habits);
  const front = await listen((request, response) => handler(request, response, serve));
  box.userConfig({ mcp: { app: front.entry } });
  return front;
}

const logInAndCall = async ({ open, call }) => {
  await (await open()).logIn("app", { onVisit: ({ url }) => visit(url) });
  return call();
};

test.each([
  ["no metadata", "/none"],
  ["metadata under its own path", "/.well-known/oauth-authorization-server/mcp"],
])("a 2025-03-26 server with %s is its own login server", async (_, metadataPath) => {
  const world = await hostWorld({
    provider: { metadataPath },
    server: { metadataPath: "/hidden", challenge: "Bearer" },
  });
  const prefix = metadataPath === "/none" ? "" : "/oauth";
  world.provider.quirks.metadata = (origin) => ({ registration_endpoint: `${origin}${prefix}/register` });
  await behind(world, (request, response, serve) => {
    if (prefix && request.url === "/register") return response.writeHead(404).end();
    request.url = request.url.replace(/^\/oauth/, "");
    return (request.url.startsWith("/mcp") ? serve : world.provider.handler)(request, response);
  });
  expect(await logInAndCall(world)).toBe("ada");
});

test.each([
  ["its full name", "/tenant", "authenticated"],
  ["its root", "", "authenticated"],
  ["another tenant", "/other", "protocol"],
])("metadata at the root of an issuer with a path, which names %s", async (_, path, outcome) => {
  const { provider, server, attempt } = await hostWorld({
    provider: { metadata: (origin) => ({ issuer: origin + path }) },
  });
  server.habits.issuer = () => `${provider.origin}/tenant`;
  const { status, code } = await attempt();
  expect(status ?? code).toBe(outcome);
});

test("a challenge that Amazon's gateway has renamed is read", async () => {
  const world = await hostWorld({ server: { metadataPath: "/own" } });
  await behind(world, (request, response, serve) => {
    const writeHead = response.writeHead.bind(response);
    response.writeHead = (status, headers) =>
      writeHead(status, status === 401 ? { "x-amzn-remapped-www-authenticate": headers["www-authenticate"] } : headers);
    return serve(request, response);
  });
  expect(await logInAndCall(world)).toBe("ada");
});

test("a 2026-07-28 server with open discovery shows its challenge to a listing of its own revision", async () => {
  const world = await hostWorld({ server: { metadataPath: "/own", isOpen: (method) => method === "server/discover" } });
  await behind(world, (request, response, serve) =>
    request.url === "/mcp" && request.headers["mcp-protocol-version"] !== "2026-07-28"
      ? response.writeHead(400).end()
      : serve(request, response),
  );
  expect(await logInAndCall(world)).toBe("ada");
});

test("a server that lets anyone open a session shows its challenge to a listing in that session", async () => {
  const world = await hostWorld({ server: { metadataPath: "/own" } });
  const front = await behind(world, (request, response, serve) => {
    const { "mcp-method": method, "mcp-session-id": session } = request.headers;
    if (request.url !== "/mcp" || session) return serve(request, response);
    return response
      .writeHead(method === "initialize" ? 200 : 400, method === "initialize" ? { "mcp-session-id": "1" } : {})
      .end();
  });
  expect(await (await world.open()).logIn("app", { onVisit: ({ url }) => visit(url) })).toMatchObject(LOGGED_IN);
  expect(front.requests.map(({ method }) => method)).toContain("DELETE");
});
