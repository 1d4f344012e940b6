import { cancelled, HostError, messageOf } from "../base/errors.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import { asText } from "../base/words.js";
import { addressScopeOf } from "../net/addresses.js";
import type { FetchInit } from "../net/http-client.js";
import type { ProviderAccess } from "./account.js";

const ANSWER_WAIT_MS = 20_000;
const LARGEST_ANSWER_BYTES = 1024 * 1024;
const LONGEST_QUOTE = 500;

export const CLIENT_REFUSALS = ["invalid_client", "unauthorized_client", "incorrect_client_credentials"];

export interface ProviderResponse {
  status: number;
  /** Undefined when the body is neither a JSON object nor a form. */
  fields: JsonObject | undefined;
  text: string;
}

/** The provider understood a request and said no. */
export class ProviderRefusal extends Error {
  constructor(
    /** The OAuth error code, such as invalid_grant. */
    readonly reason: string,
    words: string,
  ) {
    super(words);
  }
}

/** Every OAuth request. Its errors carry no `httpStatus`, which would be taken for the MCP server's. */
export async function requestProvider(
  { http, signal }: ProviderAccess,
  url: string,
  init: FetchInit = {},
): Promise<ProviderResponse> {
  const deadline = AbortSignal.timeout(ANSWER_WAIT_MS);
  const headers = new Headers(init.headers);
  headers.set("accept", "application/json");
  try {
    const stop = signal ? AbortSignal.any([signal, deadline]) : deadline;
    const response = await http.fetchOAuth(url, { ...init, headers, signal: stop });
    const text = await limitedText(response, url);
    const isForm = response.headers.get("content-type")?.includes("x-www-form-urlencoded");
    const body = parseJson(text) ?? (isForm ? Object.fromEntries(new URLSearchParams(text)) : undefined);
    return { status: response.status, fields: isObject(body) ? body : undefined, text };
  } catch (cause) {
    if (signal?.aborted) throw cancelled();
    const { origin } = new URL(url);
    const hint = "Try again later.";
    if (deadline.aborted)
      throw new HostError("timeout", `${origin} gave no answer within ${ANSWER_WAIT_MS / 1000} s.`, { hint });
    if (!(cause instanceof HostError))
      throw new HostError("unreachable", `The answer from ${origin} broke off: ${messageOf(cause)}`, { hint, cause });
    throw cause.with({ code: cause.code === "outcome_unknown" ? "unreachable" : cause.code, httpStatus: undefined });
  }
}

async function limitedText(response: Response, url: string): Promise<string> {
  // A server of the SSE transport may answer any GET with a stream that never ends.
  if (response.headers.get("content-type")?.includes("text/event-stream")) {
    await response.body?.cancel();
    return "";
  }
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > LARGEST_ANSWER_BYTES) throw new HostError("limit", `The answer from ${url} is over the limit of 1 MB.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function textField(fields: JsonObject | undefined, name: string): string | undefined {
  const value = fields?.[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Some providers send numbers as strings. */
export function positiveField(fields: JsonObject, name: string): number | undefined {
  const value = Number(asText(fields[name]));
  return value > 0 && value < 1e11 ? value : undefined;
}

/** The provider's own account of a failure. It is cut between words, since half a secret could not be masked. */
export function wordsOf({ status, fields, text }: ProviderResponse): string {
  const error = textField(fields, "error");
  const detail = textField(fields, "error_description") ?? textField(fields, "message");
  const plain = fields || /^\s*</.test(text) ? undefined : text.trim();
  const words = [error ?? `HTTP ${status}`, detail ?? plain].filter(Boolean).join(": ").replace(/\s+/g, " ");
  return words.length > LONGEST_QUOTE ? words.slice(0, LONGEST_QUOTE).replace(/\S*$/, "…") : words.replace(/\.$/, "");
}

export function outage(url: string, answer: ProviderResponse): HostError {
  return new HostError("unreachable", `The login server failed at ${url} (${wordsOf(answer)}).`, {
    hint: "Try again later.",
  });
}

export function isSecureUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === "https:" || (protocol === "http:" && addressScopeOf(hostname) === "loopback");
}

export function secureUrl(text: string, what: string): string {
  if (isSecureUrl(text)) return text;
  throw new HostError("protocol", `The ${what} is ${text}, which is neither https nor on this machine.`, {
    hint: "It was not used. The server's operator has to correct it.",
  });
}
