import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { isListed, parseAllowedHost } from "../../src/sandbox/hosts.js";
import { connectTo, Refused } from "../../src/sandbox/outbound.js";
import { ROOT } from "../support/sandbox.js";
import { listen } from "../support/servers.js";
import { confined, FAILED, hasSandbox, literal, open } from "./support.js";

const saying = (word) => listen((_, response) => response.end(word));
const hasNamespaces = spawnSync("unshare", ["-Urnm", "ip", "link", "set", "lo", "up"]).status === 0;

test.each([
  ["api.github.com", "api.github.com", 443, true],
  ["API.github.com.", "api.github.com", 80, true],
  ["api.github.com", "api.github.com", 22, false],
  ["api.github.com", "evil-api.github.com", 443, false],
  ["*.sentry.io", "a.b.sentry.io", 443, true],
  ["*.sentry.io", "notsentry.io", 443, false],
  ["*.sentry.io", "sentry.io", 443, false],
  ["localhost:5432", "127.0.0.1", 5432, true],
  ["localhost:5432", "127.0.0.1", 5433, false],
  ["db.test:*", "db.test", 5432, true],
  ["[::1]:8080", "localhost", 8080, true],
  ["public", "public", 443, false],
])("%s and %s:%i", (item, host, port, expected) => {
  expect(isListed([parseAllowedHost(item)], { host, port })).toBe(expected);
});

test.each(["https://a.test", "*", "a.test:0", "a.test:70000", "a b", "a.test/x", "-a"])("%s is no host", (item) => {
  expect(parseAllowedHost(item)).toBeUndefined();
});

test("public addresses do not include this machine, in any spelling", async () => {
  const { port, requests } = await saying("inside");
  for (const host of ["127.0.0.1", "localhost", "a.localhost", "0.0.0.0", "::1", "::ffff:7f00:1"])
    await expect(connectTo({ host, port }, [parseAllowedHost("public")], {}), host).rejects.toBeInstanceOf(Refused);
  expect(requests).toEqual([]);
});

describe.skipIf(!hasSandbox)("a confined server", () => {
  test.each([[true], [{ network: ["other.test"] }]])(
    "with %j is told which host was refused, and how to allow it",
    async (grants) => {
      const { origin, port } = await saying("hello");
      const box = confined(grants);
      const words = ["call", "s_run", `code=get(${literal(origin)})`];
      const command = `mcp sandbox s --allow-net 127.0.0.1:${port}`;
      const flat = ({ all }) => all.replace(/\s+/g, " ");
      expect(flat(await box.run(words))).toContain(command);
      const [shown, debug] = await Promise.all([box.run(["sandbox", "s"]), box.run(["debug", "s"])]);
      expect([flat(shown), flat(debug)]).toEqual([expect.stringContaining(command), expect.stringContaining(command)]);
      expect((await box.json(command.split(" ").slice(1))).json.refused).toEqual([]);
      expect((await box.run(words)).stdout).toBe("hello\n");
    },
  );

  test("that fails to start for want of a host names it", async () => {
    const box = confined(true, { args: ['get("https://api.example.test")'] });
    await expect((await open(box)).run("1")).rejects.toMatchObject({
      hint: expect.stringContaining("--allow-net api.example.test"),
    });
  });

  test("cannot have the whole network recommended for it", async () => {
    expect(await (await open(confined(true))).run('get("https://true/")')).toMatch(/--allow-net true:443$/);
  });

  test("that is given a path outside its grants gets the same hint", async () => {
    const box = confined({ read: ["~/docs"] });
    const [inside, outside] = [box.write("~/docs/a.txt", "a"), box.write("~/other/b.txt", "b")];
    const { run } = await open(box);
    expect(await run("read(PATH)", outside)).toContain(`mcp sandbox s --allow-read ${outside}`);
    expect(await run("write(PATH)", inside)).toContain(`mcp sandbox s --allow-write ${inside}`);
    expect(await run("read(PATH)", `${inside}.absent`)).not.toContain("mcp sandbox");
  });

  test("can use its own listeners, and the proxy for any protocol", async () => {
    const echo = createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
    await once(echo.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => echo.close());
    const [{ port }, web] = [echo.address(), await saying("plain")];
    const box = confined({ network: ["localhost:*"] });
    const talk = (connecting) =>
      `new Promise((done) => { let n = 0; ${connecting}.on("data", (d) => (n += d.length)).on("end", () => done(n)); })`;
    const proxy = "new URL(process.env.HTTP_PROXY).port";
    const { attempt } = await open(box);
    expect(
      await attempt({
        own: "new Promise((done) => { const s = net.createServer().listen(0, () => done(connect(s.address().port))); })",
        large: talk(`net.connect(${port}).end(Buffer.alloc(3e6))`),
        tunnel: talk(`net.connect(${proxy}).end("CONNECT localhost:${port} HTTP/1.1\\r\\n\\r\\nabc")`),
        forwarded: `new Promise((done) => { let t = ""; const s = net.connect(${proxy}); s.write("GET ${web.origin}/ HTTP/1.0\\r\\nTrailer: x\\r\\n\\r\\n"); s.on("data", (d) => (t += d)).on("end", () => done(t)); })`,
      }),
    ).toEqual({
      own: "connected",
      large: 3e6,
      tunnel: "HTTP/1.1 200 OK\r\n\r\nabc".length,
      forwarded: expect.stringMatching(/plain$/),
    });
  });

  test("on the whole network reaches this machine's ports, but none of its sockets", async () => {
    const { origin } = await saying("hello");
    const name = `\0mcpmoor-test-${process.pid}`;
    const server = createServer();
    await once(server.listen(name), "listening");
    onTestFinished(() => server.close());
    const { attempt } = await open(confined({ network: true }));
    expect(await attempt({ port: `get(${literal(origin)})`, socket: `connect(${literal(name)})` })).toEqual({
      port: "hello",
      socket: FAILED,
    });
  });

  test.skipIf(!hasNamespaces).each([
    [
      ["web.test", "web.test:8080", "inward.test:8080", "intranet.test:8080"],
      { intranet: "8080", raw: "8080\n", other: FAILED },
    ],
    ["public", { intranet: FAILED, raw: FAILED, other: "8080" }],
  ])("with %j reaches names by where they lead", async (network, expected) => {
    const box = confined({ network });
    const expressions = {
      secure: 'get("https://web.test")',
      intranet: 'get("http://intranet.test:8080")',
      inward: 'get("http://inward.test:8080")',
      other: 'get("http://203.0.113.7:8080")',
      raw: `bare('fetch("http://web.test:8080").then((r) => r.text()).then(console.log)')`,
    };
    const { stdout, all } = await box.spawn(
      "unshare",
      [
        ...["-Urnm", process.execPath, `${ROOT}/test/sandbox/small-network.js`, box.root],
        ...[process.execPath, `${ROOT}/bin/mcp.js`, "call", "s_attempt", "--args", literal(expressions)],
      ],
      { input: "" },
    ).done;
    expect(stdout, all).toMatch(/^\{/);
    expect(JSON.parse(stdout)).toEqual({ secure: "443", inward: FAILED, ...expected });
  });
});
