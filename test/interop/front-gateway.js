import { beforeAll, describe, expect, test } from "vitest";
import { BIN } from "../support/sandbox.js";
import { ADA, callsFor, ID, NAMED_QUESTION, STEPS, textResult } from "./calls.js";
import { rawClient } from "./raw-client.js";
import { workspace } from "./workspace.js";

export function describeGateway({ offers, config }) {
  describe("the gateway", () => {
    const space = workspace();
    let client;
    beforeAll(async () => {
      space.userConfig(config());
      client = await rawClient(space.start([process.execPath, BIN, "serve"]));
      // On a busy machine the server may miss the first list.
      const listed = async () => (await client.request("tools/list")).result.tools.length > 0;
      for (let tries = 0; tries < 100 && !(await listed()); tries++) await new Promise((go) => setTimeout(go, 200));
    });

    for (const { title, tool, args, text } of callsFor(offers)) {
      test(`sends ${title}`, async () => {
        expect(await client.call(tool, JSON.stringify(args))).toMatchObject({ result: textResult(text) });
      });
    }

    if (offers.includes("shop")) {
      test("sends a 64-bit integer, and returns it in a structured result", async () => {
        const { result, line } = await client.call("shop_lookup", `{"n":${ID}}`);
        expect(result?.structuredContent?.digits, line).toBe(`${ID}`);
        expect(line).toMatch(new RegExp(`"n":${ID}[,}]`));
      });

      test("returns a tool's error", async () => {
        const { result } = await client.call("shop_fail");
        expect(result).toMatchObject({ isError: true, ...textResult(expect.stringContaining("out of stock")) });
      });

      test("passes progress on", async () => {
        expect(await client.call("shop_count")).toMatchObject({ progress: STEPS, result: textResult("counted") });
      });

      test("passes a question on, and its answer back", async () => {
        expect(await client.call("shop_ask", "{}", ADA)).toMatchObject({
          questions: [{ message: NAMED_QUESTION, requestedSchema: { properties: { name: { type: "string" } } } }],
          result: textResult("Welcome, Ada"),
        });
      });

      test("lists and reads a resource", async () => {
        expect((await client.request("resources/list")).result.resources).toMatchObject([{ uri: "shop://motto" }]);
        const { result } = await client.request("resources/read", '{"uri":"shop://motto"}');
        expect(result.contents).toMatchObject([{ text: "Open all hours" }]);
      });

      test("lists a template, and reads through it", async () => {
        const { resourceTemplates } = (await client.request("resources/templates/list")).result;
        expect(resourceTemplates).toMatchObject([{ uriTemplate: "shop://people/{name}" }]);
        const { result } = await client.request("resources/read", '{"uri":"shop://people/ada"}');
        expect(result.contents).toMatchObject([{ text: "Notes on ada" }]);
      });

      test("lists and gets a prompt", async () => {
        const { prompts } = (await client.request("prompts/list")).result;
        expect(prompts).toMatchObject([{ name: "shop_review", arguments: [{ name: "code", required: true }] }]);
        const { result } = await client.request("prompts/get", '{"name":"shop_review","arguments":{"code":"x"}}');
        expect(result.messages).toMatchObject([{ role: "user", content: { text: "Review x" } }]);
      });
    }

    if (offers.includes("tasks")) {
      test("waits for a task", async () => {
        expect(await client.call("shop_restock", `{"n":${ID}}`)).toMatchObject({
          result: textResult(`restocked ${ID}`),
        });
      });

      test("passes a task's question on, and its answer back", async () => {
        expect(await client.call("shop_interview", "{}", ADA)).toMatchObject({
          questions: [{ message: NAMED_QUESTION }],
          result: textResult("Welcome, Ada"),
        });
      });
    }
  });
}
