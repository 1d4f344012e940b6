import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { ElicitRequestParams } from "@modelcontextprotocol/client";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject } from "../base/json.js";
import { asText } from "../base/words.js";
import type { Launch } from "./launch.js";
import type { Question, QuestionSource, Relay } from "./relay.js";

export type Elicit = (request: ElicitRequestParams) => Promise<JsonObject>;

export interface Respondent {
  /** Without it or `relay`, the server's questions are cancelled. */
  elicit?: Elicit;
  relay?: Relay;
}

export const ELICIT = "elicitation/create";
export const SAMPLE = "sampling/createMessage";
export const LIST_ROOTS = "roots/list";
/** For a question that nobody saw. To decline would tell the server that the user had refused. */
export const UNANSWERED = { action: "cancel" } as const;

export function canElicit({ elicitation }: JsonObject, mode: unknown = "form"): boolean {
  if (!isObject(elicitation)) return false;
  // An empty capability is the older spelling of forms only.
  return mode === "url" ? "url" in elicitation : "form" in elicitation || !("url" in elicitation);
}

export function rootsOf({ roots = [] }: Launch) {
  return { roots: roots.map((root) => ({ uri: pathToFileURL(root).href, name: basename(root) })) };
}

export async function answerQuestion(
  question: Question,
  source: QuestionSource,
  { elicit, relay }: Respondent,
  launch: Launch,
): Promise<JsonObject> {
  const { method, params = {} } = question;
  const passOn = (to: Relay) => to.ask(question, { ...source, server: launch.name });
  if (method === ELICIT) {
    const hasSubject = params.mode === "url" ? typeof params.url === "string" : isObject(params.requestedSchema);
    if (typeof params.message !== "string" || !hasSubject)
      throw new HostError("protocol", "The server asked a question that lacks its message, form or URL.");
    if (relay && canElicit(relay.capabilities, params.mode))
      return relay.isVerbatim ? passOn(relay) : withDefaults(await passOn(relay), params);
    return elicit ? withDefaults(await elicit(params as ElicitRequestParams), params) : UNANSWERED;
  }
  if (method === LIST_ROOTS && launch.roots)
    return launch.relaysRoots && relay?.capabilities.roots ? passOn(relay) : rootsOf(launch);
  if (method === SAMPLE && relay?.capabilities.sampling) return passOn(relay);
  throw new HostError("tool_error", `The server asked for ${asText(method)}, which it was not offered.`, {
    hint: method === LIST_ROOTS ? 'To offer it the project folder, add "roots": true to its entry.' : undefined,
  });
}

function withDefaults(answer: JsonObject, { requestedSchema }: JsonObject): JsonObject {
  if (answer.action !== "accept" || !isObject(requestedSchema) || !isObject(requestedSchema.properties)) return answer;
  const defaults = Object.entries(requestedSchema.properties).flatMap(([name, field]) =>
    isObject(field) && field.default !== undefined ? [[name, field.default]] : [],
  );
  return { ...answer, content: { ...Object.fromEntries(defaults), ...(isObject(answer.content) && answer.content) } };
}
