import { beforeAll, describe, expect, test } from "vitest";
import { BIN } from "../support/sandbox.js";
import { ADA, callsFor, ID, NAMED_QUESTION, STEPS, textResult } from "./calls.js";
import { rawClient } from "./raw-client.js";
import { stdioWire } from "./wires.js";
import { workspace } from "./workspace.js";

export function describeGateway({ offers, config }) {
  describe("the gateway", () => {
    const space = workspace();
    let client;
    beforeAll(async () => {
      space.userConfig(config());
      const wire = stdioWire(space.start([process.execPath, BIN, "serve"]));
      client = await rawClient(wire, { capabilities: { elicitation: {} }, answer: () => ADA });
      // On a busy machine the server may miss the first list.
      const listed = async () => (await client.request("tools/list")).result.tools.length > 0;
      for (let tries = 0; tries < 100 && !(await listed()); tries++) await new Promise((go) => setTimeout(go, 200));
    });

    async function call(name, args = {}) {
      const reply = await client.request("tools/call", { name, arguments: args, _meta: { progressToken: name } });
      const heard = client.heard.splice(0);
      const paramsOf = (wanted) => heard.flatMap(({ method, params }) => (method === wanted ? params : []));
      return { ...reply, progress: paramsOf("notifications/progress"), questions: paramsOf("elicitation/create") };
    }

    for (const { title, tool, args, text } of callsFor(offers)) {
      test(`sends ${title}`, async () => {
        expect(await call(tool, args)).toMatchObject({ result: textResult(text) });
      });
    }

    if (offers.includes("shop")) {
      test("sends a 64-bit integer, and returns it in a structured result", async () => {
        expect(await call("shop_lookup", { n: ID })).toMatchObject({
          result: { structuredContent: { n: ID, digits: `${ID}` } },
        });
      });

      test("returns a tool's error", async () => {
        const { result } = await call("shop_fail");
        expect(result).toMatchObject({ isError: true, ...textResult(expect.stringContaining("out of stock")) });
      });

      test("passes progress on", async () => {
        expect(await call("shop_count")).toMatchObject({ progress: STEPS, result: textResult("counted") });
      });

      test("passes a question on, and its answer back", async () => {
        expect(await call("shop_ask")).toMatchObject({
          questions: [{ message: NAMED_QUESTION, requestedSchema: { properties: { name: { type: "string" } } } }],
          result: textResult("Welcome, Ada"),
        });
      });

      test("lists and reads a resource", async () => {
        expect((await client.request("resources/list")).result.resources).toMatchObject([{ uri: "shop://motto" }]);
        const { result } = await client.request("resources/read", { uri: "shop://motto" });
        expect(result.contents).toMatchObject([{ text: "Open all hours" }]);
      });

      test("lists a template, and reads through it", async () => {
        const { resourceTemplates } = (await client.request("resources/templates/list")).result;
        expect(resourceTemplates).toMatchObject([{ uriTemplate: "shop://people/{name}" }]);
        const { result } = await client.request("resources/read", { uri: "shop://people/ada" });
        expect(result.contents).toMatchObject([{ text: "Notes on ada" }]);
      });

      test("lists and gets a prompt", async () => {
        const { prompts } = (await client.request("prompts/list")).result;
        expect(prompts).toMatchObject([{ name: "shop_review", arguments: [{ name: "code", required: true }] }]);
        const { result } = await client.request("prompts/get", { name: "shop_review", arguments: { code: "x" } });
        expect(result.messages).toMatchObject([{ role: "user", content: { text: "Review x" } }]);
      });
    }

    if (offers.includes("tasks")) {
      test("waits for a task", async () => {
        expect(await call("shop_restock", { n: ID })).toMatchObject({
          result: textResult(`restocked ${ID}`),
        });
      });

      test("passes a task's question on, and its answer back", async () => {
        expect(await call("shop_interview")).toMatchObject({
          questions: [{ message: NAMED_QUESTION }],
          result: textResult("Welcome, Ada"),
        });
      });
    }
  });
}
