import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox } from "../support/sandbox.js";
import { startHttp } from "./clients.js";

test("a question that one client leaves unanswered does not cost another its logs", async () => {
  const box = sandbox();
  const command = [process.execPath, join(ROOT, "test/conformance/required-fixture.js")];
  box.userConfig({ mcp: { s: { type: "local", command } } });
  const { attach } = await startHttp(box);
  let answer;
  const elicit = () =>
    new Promise((resolve) => {
      answer = resolve;
    });
  const [asked, other] = await Promise.all([attach({ elicit }), attach()]);
  const asking = asked.text("s_input_required_result_request_state");
  await expect.poll(() => answer).toBeDefined();

  await other.call("s_tool_with_logging");
  const logsOf = ({ heard }) => heard.filter((method) => method === "message").length;
  expect([logsOf(asked), logsOf(other)]).toEqual([0, 3]);
  answer({ action: "accept", content: { ok: true } });
  expect(await asking).toBe("state-ok");
});
