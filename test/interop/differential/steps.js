// What each server is asked, beside its lists and the requests that every server gets.
import { join } from "node:path";
import { callsFor, ID } from "../calls.js";
import { call, complete, prompt, read } from "./tour.js";

const SHOP = {
  "a 64-bit integer": call("lookup", { n: ID }),
  "a tool's error": call("fail"),
  "a missing argument": call("greet"),
  "an argument of the wrong type": call("lookup", { n: "seven" }),
  progress: call("count"),
  "a question": call("ask"),
  "a resource": read("shop://motto"),
  "a template": read("shop://people/ada"),
  "a prompt": prompt("review", { code: "x" }),
  "a prompt without its argument": prompt("review"),
  "a prompt's completion": complete({ type: "ref/prompt", name: "review" }, "code", ""),
  "a template's completion": complete({ type: "ref/resource", uri: "shop://people/{name}" }, "name", "a"),
};

export function shopSteps(offers, isModern) {
  const asTask = isModern ? {} : { task: { ttl: 60_000 } };
  return {
    ...Object.fromEntries(
      callsFor(offers).map(({ title, tool, args }) => [title, call(tool.slice("shop_".length), args)]),
    ),
    ...(offers.includes("shop") && SHOP),
    ...(offers.includes("tasks") && {
      "a task": call("restock", { n: ID }, asTask),
      "a task's question": call("interview", {}, asTask),
      "an unknown task": ["tasks/get", { taskId: "nothing" }],
    }),
  };
}

export const filesystemSteps = (folder) => ({
  "the allowed folders": call("list_allowed_directories"),
  "a write": call("write_file", { path: join(folder, "a.txt"), content: "one\ntwo\n" }),
  "an edit": call("edit_file", { path: join(folder, "a.txt"), edits: [{ oldText: "two", newText: "три" }] }),
  "a read": call("read_text_file", { path: join(folder, "a.txt") }),
  "a read as media": call("read_media_file", { path: join(folder, "a.txt") }),
  "a long write": call("write_file", { path: join(folder, "long.txt"), content: "A line of text.\n".repeat(10_000) }),
  "a read past the usual output limit": call("read_text_file", { path: join(folder, "long.txt") }),
  "a tree": call("directory_tree", { path: folder }),
  "a missing file": call("read_text_file", { path: join(folder, "none.txt") }),
  "a path outside its folder": call("read_text_file", { path: join(folder, "../outside.txt") }),
  "a list given as text": call("read_multiple_files", { paths: JSON.stringify([join(folder, "a.txt")]) }),
});

const ada = { name: "Ada", entityType: "person", observations: ["Writes programs"] };

export const MEMORY_STEPS = {
  "a new entity": call("create_entities", { entities: [ada] }),
  "a search": call("search_nodes", { query: "programs" }),
  "the graph": call("read_graph"),
  "the graph as a resource": read("memory://knowledge-graph"),
  "an unknown entity": call("add_observations", { observations: [{ entityName: "Bob", contents: ["x"] }] }),
  "a deletion": call("delete_entities", { entityNames: ["Ada"] }),
};

const DOCUMENT = "demo://resource/static/document/architecture.md";
const team = { type: "ref/prompt", name: "completable-prompt" };
const link = { url: "https://example.invalid/", elicitationId: "e1" };

export const EVERYTHING_STEPS = {
  text: call("echo", { message: "Tromsø 🙂" }),
  "a number given as text": call("get-sum", { a: "1", b: 2 }),
  "an image": call("get-tiny-image"),
  annotations: call("get-annotated-message", { messageType: "error", includeImage: true }),
  links: call("get-resource-links", { count: 2 }),
  "an embedded resource": call("get-resource-reference", { resourceType: "Text", resourceId: 1 }),
  "structured content": call("get-structured-content", { location: "Chicago" }),
  "a new resource": call("gzip-file-as-resource", { name: "a.gz", data: "data:text/plain,abc" }),
  "a read of the new resource": read("demo://resource/session/a.gz"),
  progress: call("trigger-long-running-operation", { duration: 0.3, steps: 3 }),
  "a form": call("trigger-elicitation-request"),
  "a link to open": call("trigger-url-elicitation", link),
  "an error that asks to open a link": call("trigger-url-elicitation", { ...link, errorPath: true }),
  sampling: call("trigger-sampling-request", { prompt: "Say it" }),
  "a task with a question": call("simulate-research-query", { topic: "x", ambiguous: true }, { task: { ttl: 60_000 } }),
  "a plain call of a tool that requires a task": call("simulate-research-query", { topic: "x" }),
  "the list of tasks": ["tasks/list"],
  "a resource": read(DOCUMENT),
  "a template": read("demo://resource/dynamic/text/7"),
  "a subscription": ["resources/subscribe", { uri: DOCUMENT }],
  "the end of a subscription": ["resources/unsubscribe", { uri: DOCUMENT }],
  "a prompt": prompt("args-prompt", { city: "Oslo" }),
  "a prompt without its argument": prompt("args-prompt"),
  "a prompt with a resource": prompt("resource-prompt", { resourceType: "Text", resourceId: "1" }),
  "a prompt's completion": complete(team, "department", "S"),
  "a completion in context": complete(team, "name", "", { arguments: { department: "Sales" } }),
  "a template's completion": complete(
    { type: "ref/resource", uri: "demo://resource/dynamic/text/{resourceId}" },
    "resourceId",
    "1",
  ),
};
