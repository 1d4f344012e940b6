import { expect, onTestFinished, test } from "vitest";
import { protectedServer } from "../../fixtures/oauth/protected-server.js";
import { withCookies } from "../../src/net/cookies.js";
import { HttpClient } from "../../src/net/http-client.js";
import { Redactor } from "../../src/output/redact.js";
import { hostWorld } from "../auth/host-world.js";
import { sandbox } from "../support/sandbox.js";
import { listen } from "../support/servers.js";

/** Sets the cookies that the query names, redirects if it has `to`, and otherwise answers with the cookies it got. */
const cookieServer = () =>
  listen((request, response) => {
    const query = new URL(request.url, "http://localhost").searchParams;
    response.setHeader("set-cookie", query.getAll("set"));
    if (query.has("to")) response.writeHead(307, { location: query.get("to") });
    response.end(request.headers.cookie);
  });

function connection() {
  const middleware = [withCookies(() => {})];
  return async ({ origin }, path, query = [], headers = {}) => {
    const client = new HttpClient({ url: origin, env: {}, patienceMs: 0 });
    onTestFinished(() => client.close());
    return (await client.fetchServer(`${origin}${path}?${new URLSearchParams(query)}`, { headers, middleware })).text();
  };
}
const setting = (...cookies) => cookies.map((cookie) => ["set", cookie]);

test("the command stays on the node of a balancer that is sticky by cookie", async () => {
  const serve = protectedServer({ grantOf: () => ({ user: "ada" }) });
  let isFirst = true;
  const balancer = await listen((request, response) => {
    if (!isFirst && request.headers.cookie !== "node=1") return response.writeHead(404).end();
    if (isFirst) response.setHeader("set-cookie", "node=1; Path=/; HttpOnly");
    isFirst = false;
    return serve(request, response);
  });
  const box = sandbox();
  box.userConfig({ mcp: { app: { ...balancer.entry, headers: { Authorization: "Bearer made-up" } } } });
  expect(await box.run(["call", "app_whoami"])).toMatchObject({ code: 0, stdout: "ada\n" });
});

test("a new login starts without the cookies of the old one", async () => {
  const { server, open, attempt, callOn } = await hostWorld();
  await attempt();
  const host = await open();
  const diversions = [[307, { location: "/mcp", "set-cookie": "user=ada" }]];
  server.habits.divert = () => diversions.shift();
  await callOn(host);
  expect(server.requests.at(-1).headers.cookie).toBe("user=ada");
  await attempt();
  await callOn(host);
  expect(server.requests.at(-1).headers.cookie).toBeUndefined();
});

test("a cookie goes to no other port and no other connection", async () => {
  const [one, other, get] = [await cookieServer(), await cookieServer(), connection()];
  await get(one, "/", setting("a=1"));
  expect([await get(one, "/"), await get(other, "/"), await connection()(one, "/")]).toEqual(["a=1", "", ""]);
});

test("a cookie from a redirect goes with the next hop", async () => {
  expect(await connection()(await cookieServer(), "/", [...setting("a=1"), ["to", "/next"]])).toBe("a=1");
});

test("path, expiry and domain are honoured, and a malformed cookie is ignored", async () => {
  const [server, get] = [await cookieServer(), connection()];
  await get(server, "/", setting("kept=1", "gone=1", "deep=1; Path=/deep", "foreign=1; Domain=other.test", ";"));
  await get(server, "/", setting("gone=; Max-Age=0"));
  expect(await get(server, "/")).toBe("kept=1");
});

test("a configured cookie is kept until the server replaces it", async () => {
  const [server, get] = [await cookieServer(), connection()];
  await get(server, "/", setting("session=new"));
  expect(await get(server, "/", [], { cookie: "tenant=a; session=old" })).toBe("tenant=a; session=new");
});

test("only the newest fifty cookies are kept", async () => {
  const [server, get] = [await cookieServer(), connection()];
  const cookies = Array.from({ length: 60 }, (_, at) => `c${at}=1`);
  await get(server, "/", setting(...cookies));
  expect((await get(server, "/")).split("; ")).toEqual(cookies.slice(10));
});

test.each([["debug app"], ["--verbose tools"]])("mcp %s masks a cookie that the server echoes", async (command) => {
  const server = await listen((_, response) => {
    response.writeHead(500, { "set-cookie": ["sid=s%3Amade-up-123456", "lang=en-US"] });
    response.end("got s%3Amade-up-123456 s:made-up-123456 en-US");
  });
  const box = sandbox();
  box.userConfig({ mcp: { app: server.entry } });
  const { all } = await box.run(command.split(" "));
  expect(all).toContain("got *** *** en-US");
  expect(all).not.toContain("made-up");
});

test("a cookie that keeps changing displaces only its own old values from the masks", () => {
  const redactor = new Redactor();
  redactor.add("key-1");
  for (let at = 0; at < 1000; at++) for (const value of ["steady-1", `<${at}>`]) redactor.addRecent(value);
  expect(redactor.text("key-1 steady-1 <0> <999>")).toBe("*** *** <0> ***");
});
