import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createHost } from "../../dist/index.js";
import { ADA, callsFor, ID, QUESTION, STEPS, textResult } from "./calls.js";
import { workspace } from "./workspace.js";

export function describeLibrary({ offers, config }) {
  describe("the library", () => {
    const space = workspace();
    let host;
    beforeAll(async () => {
      host = await createHost({ cwd: space.home, env: space.env, servers: config().mcp });
    });
    afterAll(() => host?.close());

    async function callAndAnswer(tool, answer) {
      const questions = [];
      const onElicitation = ({ message }) => {
        questions.push(message);
        return answer;
      };
      return { result: await host.call(tool, {}, { onElicitation }), questions };
    }

    for (const { title, tool, args, text } of callsFor(offers)) {
      test(`sends ${title}`, async () => {
        expect(await host.call(tool, args)).toMatchObject(textResult(text));
      });
    }

    if (offers.includes("shop")) {
      test("takes a bigint, and gives one in a structured result", async () => {
        expect((await host.call("shop_lookup", { n: ID })).structuredContent).toEqual({ n: ID, digits: `${ID}` });
      });

      test("gives a small integer in a structured result as a number", async () => {
        expect((await host.call("shop_lookup", { n: 7 })).structuredContent).toEqual({ n: 7, digits: "7" });
      });

      test("gives a tool's error as a result", async () => {
        const failure = { isError: true, ...textResult(expect.stringContaining("out of stock")) };
        expect(await host.call("shop_fail")).toMatchObject(failure);
      });

      test("reports progress", async () => {
        const progress = [];
        await host.call("shop_count", {}, { onProgress: (step) => progress.push(step) });
        expect(progress).toMatchObject(STEPS);
      });

      test("answers a question", async () => {
        const result = textResult("Welcome, Ada");
        expect(await callAndAnswer("shop_ask", ADA)).toMatchObject({ questions: [QUESTION], result });
      });

      test("declines a question", async () => {
        expect((await callAndAnswer("shop_ask", { action: "decline" })).result).toMatchObject(textResult("decline"));
      });

      test("reads a resource", async () => {
        expect((await host.read("shop://motto")).contents).toMatchObject([{ text: "Open all hours" }]);
      });

      test("gets a prompt", async () => {
        const { messages } = await host.prompt("shop_review", { code: "x" });
        expect(messages).toMatchObject([{ role: "user", content: { text: "Review x" } }]);
      });
    }

    if (offers.includes("tasks")) {
      test("waits for a task", async () => {
        expect(await host.call("shop_restock", { n: ID })).toMatchObject(textResult(`restocked ${ID}`));
      });

      test("answers a task's question", async () => {
        const result = textResult("Welcome, Ada");
        expect(await callAndAnswer("shop_interview", ADA)).toMatchObject({ questions: [QUESTION], result });
      });
    }
  });
}
