import { randomUUID } from "node:crypto";
import type { ServerContext, StandardSchemaV1 } from "@modelcontextprotocol/server";
import { stringifyExact } from "../base/exact-json.js";
import { isObject, type JsonObject, mapStrings } from "../base/json.js";
import { count, shorten } from "../base/words.js";
import { canElicit, ELICIT } from "../connect/questions.js";
import { visibleText } from "../output/visible.js";
import type { Consent, Interaction, PermissionQuestion } from "../request/request.js";
import type { Exchange } from "./rounds.js";

const LONGEST_SHOWN_VALUE = 2000;
/** The SDK's own timer is put out of reach, since a person may take any time. */
const NEVER_MS = 2 ** 31 - 1;
const AS_SENT: StandardSchemaV1<JsonObject> = {
  "~standard": { version: 1, vendor: "mcpmoor", validate: (value) => ({ value: value as JsonObject }) },
};

export interface ClientView {
  capabilities: JsonObject;
  wantsLogs: boolean;
}

/** Passes progress, logs and questions between a client and the host. */
export function interactionOver(exchange: Exchange, { capabilities, wantsLogs }: ClientView): Interaction {
  const ignore = () => {};
  return {
    relay: { capabilities, ask: (question, key) => exchange.ask(question, key) },
    ask: canElicit(capabilities) ? (question) => askConsent(exchange, question) : undefined,
    onProgress({ progress, total, message }) {
      const request = exchange.context?.mcpReq;
      const progressToken = request?._meta?.progressToken;
      if (progressToken === undefined) return;
      const params = { progressToken, progress, total, message };
      request?.notify({ method: "notifications/progress", params }).catch(ignore);
    },
    onLog: wantsLogs
      ? ({ level, data, logger }) => void exchange.context?.mcpReq.log(level, data, logger).catch(ignore)
      : undefined,
  };
}

/** A client that began with `initialize` takes questions as requests of their own. */
export async function directExchange<T>(context: ServerContext, work: (exchange: Exchange) => Promise<T>): Promise<T> {
  // A question that is still open when the work ends is withdrawn.
  let asking: AbortController | undefined;
  const ask: Exchange["ask"] = ({ method, params }) => {
    asking ??= new AbortController();
    const sent = params?.mode === "url" ? { elicitationId: randomUUID(), ...params } : params;
    return context.mcpReq.send({ method, params: sent }, AS_SENT, { signal: asking.signal, timeout: NEVER_MS });
  };
  try {
    return await work({ context, signal: context.mcpReq.signal, ask });
  } finally {
    asking?.abort("The request has ended.");
  }
}

async function askConsent(exchange: Exchange, { id, arguments: args, reason }: PermissionQuestion): Promise<Consent> {
  // Each value is cut alone, so that a long one cannot push another out of sight.
  const shown = mapStrings(args, (text) =>
    text.length > LONGEST_SHOWN_VALUE
      ? `${shorten(text, LONGEST_SHOWN_VALUE)} (${count(text.length, "character")})`
      : text,
  );
  const decision = {
    type: "string",
    title: "Decision",
    enum: ["once", "always", "reject"],
    enumNames: ["Allow once", "Always allow in this project", "Reject"],
    default: "once",
  };
  const { action, content } = await exchange.ask({
    method: ELICIT,
    params: {
      mode: "form",
      message: visibleText(`Allow ${id}?\n${stringifyExact(shown, 2)}\nRule: ${reason}`),
      requestedSchema: { type: "object", properties: { decision } },
    },
  });
  const answer = (isObject(content) ? content.decision : undefined) ?? "once";
  return action === "accept" && (answer === "once" || answer === "always") ? answer : "reject";
}
