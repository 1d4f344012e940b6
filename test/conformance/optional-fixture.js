// What the suite's optional server scenarios ask for, on stdio. Its tasks and skills are the SDK's own.
import { setTimeout as sleep } from "node:timers/promises";
import { acceptedContent, fromJsonSchema, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { memorySkillFiles, SkillCatalog } from "@modelcontextprotocol/server/ext/skills";
import { declaresTasksExtension, InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const say = (text) => ({ content: [{ type: "text", text }] });
const string = { type: "string" };
const form = (properties) => ({
  method: "elicitation/create",
  params: { message: "Fill this in.", requestedSchema: { type: "object", properties } },
});
const askName = form({ name: string });
const askConsent = form({ confirm: { type: "boolean" } });

const store = new InMemoryTaskStore();
const tasks = new TasksExtension(store, { defaultTtlMs: 60_000, defaultPollIntervalMs: 100 });

/** The SDK refuses a client without the extension. */
async function asTask(context, work) {
  const task = await tasks.create(context);
  const handle = store.handle(task.taskId);
  work(handle).then(handle.complete, ({ message }) => handle.fail({ code: -32603, message }));
  return task;
}

const tools = {
  greet: ({ name }) => say(`Hello, ${name}!`),
  slow_compute({ seconds }, context) {
    const compute = ({ signal }) => sleep(seconds * 1000, say("Computed."), { signal });
    return declaresTasksExtension(context) ? asTask(context, compute) : compute(context.mcpReq);
  },
  failing_job: (_, context) => asTask(context, () => sleep(200, { ...say("It failed on purpose."), isError: true })),
  protocol_error_job: (_, context) => asTask(context, () => Promise.reject(new Error("It broke on purpose."))),
  confirm_delete: ({ filename }, context) =>
    asTask(context, async ({ requireInput }) => {
      const answers = await requireInput({ consent: askConsent });
      return say(`${acceptedContent(answers, "consent")?.confirm ? "Deleted" : "Kept"} ${filename}.`);
    }),
  multi_input: (_, context) =>
    asTask(context, async ({ requireInput }) =>
      say(JSON.stringify(await requireInput({ name: askName, consent: askConsent }))),
    ),
  test_tool_with_task(_, context) {
    const answer = acceptedContent(context.mcpReq.inputResponses, "user_name");
    if (!answer) return inputRequired({ inputRequests: { user_name: askName } });
    return asTask(context, async () => say(`Hello, ${answer.name}!`));
  },
  // Slow enough that the gateway opens a stream before it has the answer.
  test_reconnection: () => sleep(100, say("Done.")),
  regional: ({ region }) => say(`In ${region}.`),
  json_schema_2020_12_tool: () => say("Noted."),
};

const schemas = {
  regional: { properties: { region: { ...string, "x-mcp-header": "Region" } } },
  json_schema_2020_12_tool: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    $defs: { address: { $anchor: "address", type: "object", properties: { town: string } } },
    properties: { home: { $ref: "#/$defs/address" }, locker: string, signer: string },
    allOf: [{ anyOf: [{ required: ["home"] }, { required: ["locker"] }] }],
    if: { required: ["home"] },
    // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
    then: { required: ["signer"] },
    else: { maxProperties: 1 },
    additionalProperties: false,
  },
};

const skill = (name) => ({
  [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: Explains ${name}.\n---\nRead references/guide.md.\n`,
  [`${name}/references/guide.md`]: `All about ${name}.\n`,
});
// A page for each item, so that the gateway has to follow cursors.
const skills = await SkillCatalog.load(memorySkillFiles({ ...skill("knots"), ...skill("tides") }), { pageSize: 1 });

serveStdio(() => {
  const server = new McpServer({ name: "scenarios", version: "1.0.0" }, { extensions: [tasks, skills] });
  for (const [name, run] of Object.entries(tools)) {
    const inputSchema = fromJsonSchema({ type: "object", ...schemas[name] });
    server.registerTool(name, { description: `For the scenarios that call ${name}.`, inputSchema }, run);
  }
  return server;
});
