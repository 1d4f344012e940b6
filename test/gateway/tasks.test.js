import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, test } from "vitest";
import { legacyTasks, modernTasks } from "../../fixtures/servers/tasks.js";
import { sandbox } from "../support/sandbox.js";
import { listen } from "../support/servers.js";
import { bareClient } from "./bare-client.js";
import { startHttp } from "./clients.js";

const TIDE = { action: "accept", content: { tide: "neap" } };

describe.each([
  ["2025-11-25", legacyTasks],
  ["the extension", modernTasks],
])("a client with the extension, and a task of %s", (_, create) => {
  async function setUp() {
    const { handler, statuses } = await create();
    const mcp = { s: (await listen(handler)).entry };
    const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
    const client = await bareClient({ mcp }, { revision: "2026-07-28", capabilities });
    const start = (ending) => client.result("tools/call", { name: "s_job", arguments: { ending } });
    const reach = async ({ taskId }, status) => {
      await expect.poll(async () => (await client.result("tasks/get", { taskId })).status).toBe(status);
      return client.result("tasks/get", { taskId });
    };
    return { ...client, mcp, statuses, start, reach };
  }

  test("gets the task, answers its question, and sees it fail or be cancelled", async () => {
    const { start, reach, result, statuses } = await setUp();
    const asking = await start("ask");
    expect(asking).toMatchObject({ resultType: "task", status: "working", pollIntervalMs: 30 });
    const [[key, { params }]] = Object.entries((await reach(asking, "input_required")).inputRequests);
    expect(params.message).toBe("[s] Which tide?");
    await result("tasks/update", { taskId: asking.taskId, inputResponses: { [key]: TIDE } });
    expect((await reach(asking, "completed")).result.content[0].text).toBe("report on neap");

    expect((await reach(await start("fail"), "failed")).error.message).toContain("Out of paper");
    const endless = await start("never");
    await result("tasks/cancel", { taskId: endless.taskId });
    await reach(endless, "cancelled");
    await expect.poll(statuses).toEqual(["completed", "failed", "cancelled"]);
  });

  test("loses the task to a deny, and the result of one that has ended", async () => {
    const { box, mcp, start, reach, statuses } = await setUp();
    const ended = await reach(await start("done"), "completed");
    const endless = await start("never");
    box.userConfig({ mcp, permission: { s_job: "deny" } });
    expect((await reach(endless, "failed")).error.message).toContain("is denied");
    expect(await reach(ended, "failed")).not.toHaveProperty("result");
    await expect.poll(statuses).toEqual(["completed", "cancelled"]);
  });
});

test("the older SDK's client follows a task through HTTP, and no other session can", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: (await listen((await legacyTasks()).handler)).entry } });
  const { url, headers } = await startHttp(box);
  const connect = async () => {
    const client = new Client({ name: "old", version: "1" }, { capabilities: { elicitation: {}, tasks: {} } });
    client.setRequestHandler(ElicitRequestSchema, () => TIDE);
    box.beforeRemoval(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    await client.listTools();
    return client.experimental.tasks;
  };
  const [own, other] = await Promise.all([connect(), connect()]);
  const messages = [];
  for await (const message of own.callToolStream({ name: "s_job", arguments: { ending: "ask" } }))
    messages.push(message);
  expect(messages[0].type).toBe("taskCreated");
  expect(messages.at(-1).result.content[0].text).toBe("report on neap");
  const { taskId } = messages[0].task;
  expect((await own.listTasks()).tasks).toMatchObject([{ taskId, status: "completed" }]);
  expect((await other.listTasks()).tasks).toEqual([]);
  await expect(other.getTask(taskId)).rejects.toThrow("unknown");
});
