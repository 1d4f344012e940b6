import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { expect, onTestFinished, test } from "vitest";
import { HttpClient } from "../../src/net/http-client.js";
import { listen } from "../support/servers.js";

/** undici keeps a clock of its own, which can be moved on. A timer starts at the first tick after it is set. */
const timers = createRequire(import.meta.url)("undici/lib/util/timers.js");
const waitAnHour = () => {
  timers.tick(1000);
  timers.tick(3_600_000);
};

test("a silent request through a proxy outlasts undici's timeouts for headers and for the body", async () => {
  const server = createServer();
  const proxy = await listen(() => {}, server);
  // The proxy answers by itself, so the name is never looked up.
  const url = "http://plain.test/mcp";
  const client = new HttpClient({ url, env: { HTTP_PROXY: proxy.origin }, patienceMs: 0 });
  onTestFinished(() => client.close());

  const asked = client.fetchServer(url, { method: "POST", body: "{}" });
  const [request, response] = await once(server, "request");
  await once(request.resume(), "end");
  waitAnHour();
  response.write("slow ");
  const answer = await asked;
  waitAnHour();
  response.end("answer");
  expect(await answer.text()).toBe("slow answer");
});
