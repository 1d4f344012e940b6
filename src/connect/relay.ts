// How a client behind the gateway is reached by its servers.

import type { LoggingLevel } from "@modelcontextprotocol/client";
import type { JsonObject } from "../base/json.js";
import type { Signal } from "../base/signal.js";

/** What a server asks of its client in the middle of a request. */
export interface Question {
  method: string;
  params?: JsonObject;
}

export interface QuestionSource {
  /** The server that asks. */
  server?: string;
  /** The server's own name for the question, if it gave one. */
  key?: string;
  /** Aborts when the server withdraws the question. */
  signal?: Signal;
}

/** A client behind the gateway, which answers a server's questions itself. */
export interface Relay {
  capabilities: JsonObject;
  /** The server is told that it cannot make a task, unless the client can take one. Otherwise we wait for it. */
  refusesTasks?: boolean;
  /** Its answers pass as they are. Otherwise a form's defaults fill the fields that it left out. */
  isVerbatim?: boolean;
  ask(question: Question, source: QuestionSource): Promise<JsonObject>;
}

/** A gateway's only client, when it can be reached between calls. All that a server says is then meant for it. */
export interface SoleClient {
  relay(): Relay;
  /** The level that it has set, if it has set one. */
  logLevel(): LoggingLevel | undefined;
  /** Its roots. It is asked once, and again after it has said that they changed. */
  roots(): Promise<JsonObject>;
  /** Every folder that it has named as a root. A server may keep those that it no longer names. */
  givenRoots(): Iterable<string>;
  /** Takes a notification that belongs to no call. */
  notify(server: string, method: string, params: JsonObject): void;
  /** Calls `listener` at each change, until the returned function is called. */
  onChange(listener: (what: "roots" | "logLevel") => void): () => void;
}
