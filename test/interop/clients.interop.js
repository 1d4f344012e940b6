import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { BIN } from "../support/sandbox.js";
import { ID, NAMED_QUESTION, STEPS } from "./calls.js";
import { CLIENTS, SERVERS } from "./peers.js";
import { workspace } from "./workspace.js";

const GATEWAY = [process.execPath, BIN, "serve"];
const TOOLS = ["area", "ask", "count", "fail", "greet", "lookup", "resize", "ship"].map((name) => `shop_${name}`);

// A question takes another form in each era, so every client meets a server of each.
const pairs = CLIENTS.flatMap((client) => [SERVERS.mcp1, SERVERS.go].map((server) => ({ client, server })));

for (const { client, server } of pairs) {
  describe.each(["stdio", "HTTP"])(
    `the ${client.name} client over %s, with a ${server.revisions.stdio} server behind the gateway,`,
    (transport) => {
      const space = workspace();
      let seen;
      beforeAll(async () => {
        space.userConfig({ mcp: { shop: { type: "local", command: server.command() } } });
        const command = client.command();
        const target = transport === "stdio" ? GATEWAY : await listen();
        seen = JSON.parse(await space.start([...command, ...target]).firstLine());
      });

      async function listen() {
        const url = await space.start([...GATEWAY, "--http", "0"]).firstLine();
        return [url, readFileSync(join(space.home, ".local/share/mcpmoor/gateway-token"), "utf8").trim()];
      }

      test(`agrees on revision ${client.revision}`, () => expect(seen.protocol).toBe(client.revision));
      test("lists the tools", () => expect(seen.tools.toSorted()).toEqual(TOOLS));
      test("calls a tool", () => expect(seen.greeting).toBe("Hello, Ada"));
      test("gets a tool's error", () =>
        expect(seen.failure).toEqual({ isError: true, text: expect.stringContaining("out of stock") }));
      test("sends a 64-bit integer", () => expect(seen.record.digits).toBe(`${ID}`));
      test("gets a 64-bit integer back", () => expect(seen.record.n).toBe(`${ID}`));
      test("gets progress", () => expect(seen.progress).toEqual(STEPS.map(({ message }) => message)));
      test("answers a question", () =>
        expect(seen).toMatchObject({ questions: [NAMED_QUESTION], welcome: "Welcome, Ada" }));
      test("lists and reads a resource", () =>
        expect(seen).toMatchObject({ resources: ["shop://motto"], motto: "Open all hours" }));
      test("lists and gets a prompt", () =>
        expect(seen).toMatchObject({ prompts: ["shop_review"], review: "Review x" }));
    },
  );
}
