// What the suite's required server scenarios ask for, on stdio. The gateway puts "test_" before each name.
import { setTimeout as sleep } from "node:timers/promises";
import { acceptedContent, inputRequired, ResourceNotFoundError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const words = (text) => ({ type: "text", text });
const say = (value) => ({ content: [words(typeof value === "string" ? value : JSON.stringify(value))] });
const image = { type: "image", mimeType: "image/png", data: Buffer.from("\x89PNG", "latin1").toString("base64") };
const audio = { type: "audio", mimeType: "audio/wav", data: Buffer.from("RIFF").toString("base64") };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });
const string = { type: "string" };
const form = (properties, message = "Fill this in.") => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const sample = (text = "Say hello.") =>
  inputRequired.createMessage({ messages: [{ role: "user", content: words(text) }], maxTokens: 50 });
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

/** Asks until every question has an answer. */
const asking =
  (questions, finish = say) =>
  (args, request) => {
    const inputRequests = questions(args, request);
    const isAnswered = Object.keys(inputRequests).every((key) => request.inputResponses?.[key]);
    return isAnswered ? finish(request.inputResponses) : inputRequired({ inputRequests, requestState: "asked" });
  };

async function inThreeSteps(report) {
  for (const step of [0, 50, 100]) await report(step).then(() => sleep(50));
  return say("Done.");
}

const logging = (_, { log }) => inThreeSteps((step) => log("info", `Step ${step}`));
const confirming = asking(
  () => ({ confirm: form({ ok: { type: "boolean" } }) }),
  () => say("state-ok"),
);
const naming = asking(() => ({ user_name: form({ name: string }) }));
const sampling = asking(({ prompt }) => ({ question: sample(prompt) }));
const adding = (items, kind, item) => async (_args, _request, server) => {
  items[`added_${Object.keys(items).length}`] = item;
  await server.notification({ method: `notifications/${kind}/list_changed` });
  return say("Added.");
};

const messages = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });
const prompts = {
  simple_prompt: () => messages(words("A simple prompt.")),
  prompt_with_arguments: ({ arg1, arg2 }) => messages(words(`arg1='${arg1}', arg2='${arg2}'`)),
  prompt_with_embedded_resource: ({ resourceUri }) => messages(embedded(resourceUri), words("Read it.")),
  prompt_with_image: () => messages(image, words("Look at it.")),
  input_required_result_prompt: asking(
    () => ({ user_context: form({ context: string }) }),
    () => messages(words("Thanks.")),
  ),
};

const tools = {
  simple_text: () => say("Some text."),
  image_content: () => ({ content: [image] }),
  audio_content: () => ({ content: [audio] }),
  embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
  multiple_content_types: () => ({ content: [words("Three kinds:"), image, embedded("test://mixed")] }),
  error_handling: () => ({ ...say("It failed on purpose."), isError: true }),
  tool_with_progress: (_, { notify, _meta: { progressToken } }) =>
    inThreeSteps((progress) =>
      notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } }),
    ),
  tool_with_logging: logging,
  logging_tool: logging,
  sampling,
  missing_capability: sampling,
  streaming_elicitation: naming,
  elicitation: asking(({ message }) => ({ who: form({ username: string, email: string }, message) })),
  elicitation_sep1034_defaults: asking(() => ({
    defaults: form({
      name: { ...string, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  })),
  elicitation_sep1330_enums: asking(() => ({
    enums: form({
      untitledSingle: { ...string, enum: ["option1", "option2", "option3"] },
      titledSingle: { ...string, oneOf: titled("value1", "value2", "value3") },
      legacyEnum: { ...string, enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: { ...string, enum: ["option1", "option2", "option3"] } },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
    }),
  })),
  input_required_result_elicitation: naming,
  input_required_result_sampling: sampling,
  input_required_result_list_roots: asking(() => ({ client_roots: inputRequired.listRoots() })),
  input_required_result_request_state: confirming,
  input_required_result_tampered_state: confirming,
  input_required_result_multiple_inputs: asking(() => ({
    user_name: form({ name: string }),
    greeting: sample(),
    client_roots: inputRequired.listRoots(),
  })),
  input_required_result_multi_round(_, { inputResponses }) {
    if (acceptedContent(inputResponses, "step2")) return say("Done.");
    const step = acceptedContent(inputResponses, "step1") ? "step2" : "step1";
    return inputRequired({ inputRequests: { [step]: form({ name: string, color: string }) }, requestState: step });
  },
  input_required_result_capabilities: asking((_, { envelope }) => {
    const { elicitation, sampling } = envelope["io.modelcontextprotocol/clientCapabilities"];
    return { ...(elicitation && { name: form({ name: string }) }), ...(sampling && { greeting: sample() }) };
  }),
};
tools.trigger_tool_change = adding(tools, "tools", tools.simple_text);
tools.trigger_prompt_change = adding(prompts, "prompts", prompts.simple_prompt);

const resources = {
  "test://static-text": { mimeType: "text/plain", text: "Static text." },
  "test://static-binary": { mimeType: "image/png", blob: image.data },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};
const described = (name) => ({ name, description: `For the scenario about ${name}.` });

serveStdio(() => {
  const changing = { listChanged: true };
  const capabilities = {
    tools: changing,
    prompts: changing,
    resources: { subscribe: true },
    completions: {},
    logging: {},
  };
  const server = new Server({ name: "scenarios", version: "1.0.0" }, { capabilities });
  const handlers = {
    "tools/list": () => ({
      tools: Object.keys(tools).map((name) => ({ ...described(name), inputSchema: { type: "object" } })),
    }),
    "tools/call": ({ params }, { mcpReq }) => tools[params.name](params.arguments, mcpReq, server),
    "prompts/list": () => ({ prompts: Object.keys(prompts).map(described) }),
    "prompts/get": ({ params }, { mcpReq }) => prompts[params.name](params.arguments, mcpReq),
    "resources/list": () => ({ resources: Object.keys(resources).map((uri) => ({ ...described(uri), uri })) }),
    "resources/templates/list": () => ({
      resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }],
    }),
    "resources/read"({ params: { uri } }) {
      const [, id] = /^test:\/\/template\/(\w+)\/data$/.exec(uri) ?? [];
      if (!id && !resources[uri]) throw new ResourceNotFoundError(uri);
      return {
        contents: [{ uri, ...(resources[uri] ?? { mimeType: "application/json", text: JSON.stringify({ id }) }) }],
      };
    },
    "completion/complete": () => ({ completion: { values: ["paris", "park"] } }),
  };
  for (const [method, handler] of Object.entries(handlers)) server.setRequestHandler(method, handler);
  return server;
});
