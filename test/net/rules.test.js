import { expect, test } from "vitest";
import { addressScopeOf, mayReferTo } from "../../src/net/addresses.js";
import { networkFailure } from "../../src/net/failures.js";
import { HttpClient, retryAfterMs } from "../../src/net/http-client.js";
import { proxyFor } from "../../src/net/proxy.js";

test.each([
  [
    "loopback",
    ["localhost", "app.localhost.", "127.0.0.1", "2130706433", "0x7f.1", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"],
  ],
  [
    "private",
    [
      "10.1.2.3",
      "172.31.0.1",
      "192.168.0.1",
      "169.254.0.1",
      "100.64.0.1",
      "[fd00::1]",
      "[fe80::1]",
      "[::ffff:10.0.0.1]",
    ],
  ],
  ["public", ["example.test", "localhost.example.test", "172.32.0.1", "203.0.113.9", "[2001:db8::1]"]],
])("%s hosts, however they are spelt", (reach, hosts) => {
  expect(hosts.map((host) => addressScopeOf(new URL(`http://${host}`).hostname))).toEqual(hosts.map(() => reach));
});

test("metadata may not steer further inward than its server is", () => {
  const reaches = ["public", "private", "loopback"];
  const allowed = reaches.map((server) => reaches.filter((target) => mayReferTo(server, target)));
  expect(allowed).toEqual([["public"], ["public", "private"], reaches]);
});

test("a public server's metadata may name a private address only if the user has configured it", async () => {
  // Literal addresses need no lookup, and nothing is connected to.
  const client = new HttpClient({ url: "https://203.0.113.9/mcp", env: {}, configuredUrls: ["https://10.0.0.2/idp"] });
  const outcome = (url) =>
    client.assertMayVisit(new URL(url)).then(
      () => "allowed",
      ({ code }) => code,
    );
  const targets = ["https://203.0.113.10", "https://10.0.0.2/token", "https://10.0.0.3", "http://localhost:8080"];
  expect(await Promise.all(targets.map(outcome))).toEqual(["allowed", "allowed", "protocol", "protocol"]);
});

test.each([
  ["https://a.corp.test", "", true],
  ["https://a.corp.test", "corp.test", false],
  ["https://a.corp.test", "other.test, .CORP.test", false],
  ["https://a.corp.test", "*.corp.test", false],
  ["https://a.corp.test", "*", false],
  ["https://notcorp.test", "corp.test", true],
  ["https://corp.test", "corp.test:443", false],
  ["https://corp.test:8443", "corp.test:443", true],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://11.1.2.3", "10.0.0.0/8", true],
  ["https://[fd00::1]", "fd00::1", false],
  ["https://localhost", "", false],
])("%s with NO_PROXY=%s is proxied: %s", (url, NO_PROXY, isProxied) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY })).toBe(
    isProxied ? "http://proxy.test:3128" : undefined,
  );
});

test("Retry-After is seconds or a date", () => {
  const now = Date.parse("2030-01-01T00:00:00Z");
  const headers = ["2", "Tue, 01 Jan 2030 00:00:05 GMT", "Mon, 01 Jan 2029 00:00:00 GMT", "soon", null];
  expect(headers.map((header) => retryAfterMs(header, now))).toEqual([2000, 5000, 0, undefined, undefined]);
});

test("a DNS failure is named in place of 'fetch failed'", () => {
  const cause = Object.assign(new Error("getaddrinfo ENOTFOUND mcp.test"), { code: "ENOTFOUND" });
  const { message } = networkFailure(
    new TypeError("fetch failed", { cause }),
    new URL("https://mcp.test/?key=1"),
    false,
  );
  expect(message).toBe(
    "Cannot reach https://mcp.test: its name was not found in DNS (getaddrinfo ENOTFOUND mcp.test).",
  );
});
