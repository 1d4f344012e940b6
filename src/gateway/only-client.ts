import type { JsonObject } from "../base/json.js";
import { within } from "../base/waiting.js";
import { LIST_ROOTS } from "../connect/questions.js";
import type { Relay, SoleClient } from "../connect/relay.js";
import type { Host } from "../host/host.js";
import { isLoudEnough } from "../protocol/log-levels.js";
import { withRoots } from "../request/client-roots.js";
import type { Peer } from "./client-request.js";
import { naming } from "./interaction.js";

/** A server may hold back its tools until it has the roots, while the client waits for the handshake's answer. */
const READY_WAIT_MS = 2000;
const ROOTS_WAIT_MS = 10_000;
/** Of a server's notifications between calls, those that make sense among many servers. */
const GENERAL = ["notifications/message", "notifications/elicitation/complete"];
/** These carry a server's own ids, which the client does not know. */
const ABOUT_IDS = /^notifications\/(tasks|subscriptions)\b/;

/** The client of a stdio gateway, when it began with `initialize`. */
export class OnlyClient implements SoleClient {
  // Private names, since a launch that holds this is written as JSON to make its key.
  readonly #peer: Peer;
  readonly #host: Host;
  readonly #isAlone: boolean;
  readonly #listeners = new Set<(what: "roots" | "logLevel") => void>();
  readonly #ready: Promise<void>;
  #onReady = () => {};
  #roots: Promise<JsonObject> | undefined;
  #given = new Set<string>();

  constructor(peer: Peer, { host, only }: { host: Host; only: string | undefined }) {
    this.#peer = peer;
    this.#host = host;
    this.#isAlone = only !== undefined;
    this.#ready = new Promise((resolve) => {
      this.#onReady = resolve;
    });
  }

  noteReady(): void {
    this.#onReady();
  }

  changed(what: "roots" | "logLevel"): void {
    if (what === "roots") this.#roots = undefined;
    for (const listener of this.#listeners) listener(what);
  }

  onChange(listener: (what: "roots" | "logLevel") => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  logLevel() {
    return this.#peer.logLevel;
  }

  relay(): Relay {
    const ask: Relay["ask"] = async (question, { server = "", signal }) => {
      await this.#host.offerings.assertOpen(server);
      await within(READY_WAIT_MS, this.#ready, () => {});
      return this.#peer.ask(this.#isAlone ? question : naming(server, question), signal);
    };
    return { capabilities: this.#peer.capabilities, isVerbatim: this.#isAlone, ask };
  }

  roots(): Promise<JsonObject> {
    this.#roots ??= within(READY_WAIT_MS, this.#ready, () => {})
      .then(() => this.#peer.ask({ method: LIST_ROOTS }, AbortSignal.timeout(ROOTS_WAIT_MS)))
      .then((answer) => {
        this.#given = withRoots(this.#given, answer);
        return answer;
      });
    return this.#roots;
  }

  givenRoots(): Iterable<string> {
    return this.#given;
  }

  notify(server: string, method: string, params: JsonObject): void {
    const isPassed = this.#isAlone ? !ABOUT_IDS.test(method) : GENERAL.includes(method);
    if (!isPassed || (method === "notifications/message" && !isLoudEnough(params.level, this.logLevel()))) return;
    Promise.all([this.#host.offerings.assertOpen(server), within(READY_WAIT_MS, this.#ready, () => {})]).then(
      () => this.#peer.notify(method, params),
      () => {},
    );
  }
}
