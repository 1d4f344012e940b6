// Takes a client through all that a server offers, and writes down each message that it gets.
import { setTimeout as sleep } from "node:timers/promises";
import { ADA } from "../calls.js";

const RELATED_TASK = "io.modelcontextprotocol/related-task";
const LISTS = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];
const POLL_MS = 50;

export const call = (name, args = {}, rest = {}) => ["tools/call", { name, arguments: args, ...rest }];
export const read = (uri) => ["resources/read", { uri }];
export const prompt = (name, args = {}) => ["prompts/get", { name, arguments: args }];
export const complete = (ref, name, value, context) => [
  "completion/complete",
  { ref, argument: { name, value }, context },
];

/** Every server gets these, whether or not it has the method. */
const FOR_ALL = {
  "a ping": ["ping"],
  "a log level": ["logging/setLevel", { level: "debug" }],
  "an unlisted tool": call("nothing"),
  "an unlisted prompt": prompt("nothing"),
  "an unlisted resource": read("nothing://here"),
  "a completion for an unlisted prompt": complete({ type: "ref/prompt", name: "nothing" }, "a", ""),
  "an unknown method": ["nothing/here"],
};

export function answer({ method, params }) {
  const _meta = params?._meta?.[RELATED_TASK] && { [RELATED_TASK]: params._meta[RELATED_TASK] };
  if (method === "ping") return {};
  if (method === "roots/list") return { roots: [{ uri: "file:///no/such/project", name: "A project" }] };
  if (method === "sampling/createMessage")
    return { role: "assistant", model: "none", content: { type: "text", text: "Sampled" }, _meta };
  return params.mode === "url" ? { action: "accept" } : { ...ADA, _meta };
}

/** By title: the request, and the messages that came until it was over. `afterLists` runs before any other request. */
export async function tour(client, steps, afterLists = () => {}) {
  const first = client.isModern ? "server/discover" : "initialize";
  const seen = { "the greeting": { method: first, params: {}, messages: [client.greeting] } };
  const take = async (title, [method, params = {}]) => {
    seen[title] = { method, params, messages: await follow(client, method, params) };
  };
  for (const method of LISTS) await take(method, [method]);
  await afterLists();
  for (const [title, step] of Object.entries({ ...steps, ...FOR_ALL })) await take(title, step);
  for (const method of LISTS) await take(`${method} again`, [method]);
  return seen;
}

/** One request, with its further pages, its rounds of questions and its task. */
async function follow(client, method, given) {
  const messages = [];
  const request = async (method, params) => {
    const reply = await client.request(method, params);
    messages.push(...client.heard.splice(0), reply);
    return reply.result ?? {};
  };
  const answers = (questions = {}) =>
    Object.fromEntries(Object.entries(questions).map(([key, question]) => [key, answer(question)]));
  /** How often a task is found at work depends on the clock, so those answers are left out. */
  const poll = async (taskId, isOld = () => false) => {
    for (; ; await sleep(POLL_MS)) {
      const state = await request("tasks/get", { taskId });
      if (state.status !== "working" && !isOld(state)) return state;
      messages.pop();
    }
  };

  const params = method === "tools/call" ? { ...given, _meta: { progressToken: "p", ...given._meta } } : given;
  let result = await request(method, params);
  while (result.nextCursor) result = await request(method, { cursor: result.nextCursor });
  while (result.resultType === "input_required") {
    const { inputRequests, requestState } = result;
    result = await request(method, { ...params, inputResponses: answers(inputRequests), requestState });
  }
  if (result.task) {
    await request("tasks/result", { taskId: result.task.taskId });
    await poll(result.task.taskId);
  } else if (result.resultType === "task") {
    const { taskId } = result;
    const { status, inputRequests } = await poll(taskId);
    if (status !== "input_required") return messages;
    await request("tasks/update", { taskId, inputResponses: answers(inputRequests) });
    await poll(taskId, (state) => state.status === "input_required");
  }
  return messages;
}
