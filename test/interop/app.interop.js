import { readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { BIN } from "../support/sandbox.js";
import { describeDifferential, LEGACY } from "./differential/differential.js";
import { call, read } from "./differential/tour.js";
import { systemMonitor } from "./programs.js";
import { MODERN, rawClient } from "./raw-client.js";
import { stdioWire } from "./wires.js";
import { workspace } from "./workspace.js";

const APP_TYPE = "text/html;profile=mcp-app";
const APPS = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [APP_TYPE] } } };
const entry = () => ({ type: "local", command: [process.execPath, join(systemMonitor(), "index.js"), "--stdio"] });

const FORMS = [
  { form: "mcp serve", args: [], prefix: "monitor_" },
  { form: "mcp serve NAME", args: ["monitor"], prefix: "" },
];

for (const { form, args, prefix } of FORMS) {
  describe.each([LEGACY, MODERN])(`the system monitor through ${form}, for a %s client,`, (revision) => {
    const space = workspace();
    beforeAll(() => space.userConfig({ mcp: { monitor: entry() } }));

    async function open(capabilities) {
      const wire = stdioWire(space.start([process.execPath, BIN, "serve", ...args]));
      const { request } = await rawClient(wire, { revision, capabilities });
      const list = async () => (await request("tools/list")).result.tools;
      // On a busy machine the server may miss the first list.
      await expect.poll(list).not.toEqual([]);
      return { request, tools: await list() };
    }

    test("has its page read, and the page's own tool called by the server's name for it", async () => {
      const { request, tools } = await open(APPS);
      expect(tools.map(({ name }) => name)).toEqual([`${prefix}get-system-info`, `${prefix}poll-system-stats`]);
      const [{ name, _meta }] = tools;
      expect((await request(...call(name))).result.structuredContent.memory.totalBytes).toBe(totalmem());

      const { resourceUri: uri } = _meta.ui;
      const text = readFileSync(join(systemMonitor(), "mcp-app.html"), "utf8");
      expect((await request(...read(uri))).result.contents).toEqual([{ uri, mimeType: APP_TYPE, text }]);

      const { result } = await request(...call("poll-system-stats"));
      expect(result.structuredContent.memory.usedBytes).toBeGreaterThan(0);
    });

    test("does not offer the page's tool without the extension", async () => {
      expect((await open({})).tools.map(({ name }) => name)).toEqual([`${prefix}get-system-info`]);
    });
  });
}

describe("the system monitor", () => {
  const steps = () => ({ "its tool": call("get-system-info"), "its page": read("ui://system-monitor/mcp-app.html") });
  describeDifferential(LEGACY, { entry, steps, capabilities: APPS, title: " with Apps" });
  describeDifferential(LEGACY, { entry, steps, title: " without Apps" });
});
