import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { open } from "../library/open.js";
import { sandbox } from "../support/sandbox.js";
import { listen } from "../support/servers.js";

test("a call that is cancelled while it waits on Retry-After is not sent again", async () => {
  const stop = new AbortController();
  let calls = 0;
  const intercept = (_, response, message) => {
    if (message?.method !== "tools/call") return message?.method === "notifications/cancelled";
    calls++;
    stop.abort();
    return response.writeHead(429, { "retry-after": "0.05" }).end();
  };
  const box = sandbox();
  box.userConfig({ mcp: { s: (await listen(scriptedHandler({ intercept }))).entry } });
  const host = await open(box);
  await expect(host.call("s_count", {}, { signal: stop.signal })).rejects.toMatchObject({ code: "cancelled" });
  await sleep(300);
  expect(calls).toBe(1);
});
