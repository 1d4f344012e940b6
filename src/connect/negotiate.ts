import { HostError } from "../base/errors.js";
import type { Tap } from "../base/traffic.js";
import { unlessAborted, within } from "../base/waiting.js";
import { LEGACY_PROTOCOLS, MODERN_PROTOCOL, NEWEST_LEGACY_PROTOCOL, RPC_CODES } from "../protocol/revisions.js";
import { clientCapabilities, leastCapabilities } from "./capabilities.js";
import type { Channel } from "./channel.js";
import { Connection, type ConnectionEvents } from "./connection.js";
import { supportedRevisions, timedOut, translateFailure } from "./failures.js";
import { type Discovery, discover, initialize } from "./handshake.js";
import type { Launch } from "./launch.js";
import type { Operation } from "./operation.js";
import { RpcClient } from "./rpc-client.js";

const PROBE_WAIT_MS = 2500;
/** Silence from a server that was modern last time most likely means a slow start. */
const KNOWN_MODERN_WAIT_MS = 10_000;
/** The statuses with which a server of the older SSE transport refuses the opening POST. */
const MAYBE_SSE = [400, 404, 405];
/** These show that an endpoint exists, whatever it speaks. */
const ABOUT_ACCESS = ["needs_auth", "needs_client_registration", "key_refused", "cancelled"];

export interface NegotiationOptions {
  launch: Launch;
  /** The time limit. A more patient caller may raise it meanwhile. */
  limit: { ms: number };
  tap?: Tap;
  open(kind: Channel["kind"]): Promise<Channel>;
  lastEra: "legacy" | "modern" | undefined;
  events: ConnectionEvents;
  signal: AbortSignal;
}

/** Finds the transport and protocol era that a server speaks, starting it once unless it exits. */
export async function negotiate(options: NegotiationOptions): Promise<Connection> {
  const { launch, open } = options;
  const channel = await open(launch.type === "local" ? "stdio" : launch.transport === "sse" ? "sse" : "http");
  return new Negotiation(options, new RpcClient(channel, options.tap)).run();
}

class Negotiation {
  private readonly launch: Launch;
  /** Moved on by each wait for a probe that got no answer. */
  private startedAt = Date.now();
  /** The last probe's answer, also one that came after we had stopped waiting. */
  private discovery: Discovery | undefined;

  constructor(
    private readonly options: NegotiationOptions,
    private rpc: RpcClient<Operation>,
  ) {
    this.launch = options.launch;
  }

  async run(): Promise<Connection> {
    try {
      return await (this.launch.protocol === MODERN_PROTOCOL ? this.modernOnly() : this.anyEra());
    } catch (thrown) {
      const failure = this.translate(thrown);
      await this.rpc.channel.close({ abrupt: true });
      throw failure;
    }
  }

  private async modernOnly(): Promise<Connection> {
    const outcome = await unlessAborted(this.inTime(discover(this.rpc, this.launch)), this.options.signal);
    this.discovery = outcome;
    if (outcome.kind === "modern") return this.connect(outcome.server);
    if (outcome.kind === "failed") throw outcome.error;
    const hint = 'Remove "protocol" from its entry, so that the version is negotiated.';
    const refusal = new HostError("protocol", `The server does not speak ${MODERN_PROTOCOL}.`, { hint });
    throw this.rpc.channel.failure ?? refusal;
  }

  private async anyEra(): Promise<Connection> {
    const { lastEra } = this.options;
    const mayProbe = this.launch.protocol === "auto" && this.rpc.channel.kind !== "sse";
    const wait = lastEra ? KNOWN_MODERN_WAIT_MS : PROBE_WAIT_MS;
    const isLegacyFirst = lastEra === "legacy" || this.launch.clientRevision !== undefined;
    const first = mayProbe && !isLegacyFirst ? await this.probe(wait) : undefined;
    if (first?.kind === "modern") return this.connect(first.server);
    if (first?.kind === "exited") await this.reopen();
    try {
      return await this.legacy();
    } catch (thrown) {
      const failure = this.translate(thrown);
      const { rpcCode, httpStatus = 0 } = failure.details;
      if (failure.code === "server_exited" && first?.kind === "silent") {
        // It was slow to start, and may then have died of the probe.
        await this.reopen();
        return this.legacy().catch((again: unknown) => this.withLeast(again));
      }
      // A slow, stumbling or newly upgraded server may be modern after all.
      const wantsNewer = rpcCode === RPC_CODES.unsupportedVersion;
      const isRefusal = rpcCode !== undefined || MAYBE_SSE.includes(httpStatus);
      if (mayProbe && isRefusal && (wantsNewer || (first?.kind !== "legacy" && first?.kind !== "exited"))) {
        const second = await this.probe(wantsNewer ? this.remaining() : PROBE_WAIT_MS);
        if (second.kind === "modern") return this.connect(second.server);
        if (second.kind === "failed" && wantsNewer) throw second.error;
      }
      return this.withLeast(thrown).catch((error: unknown) => this.overSse(error));
    }
  }

  /** After a refusal, one more try with nothing that an older or stricter server could object to. */
  private async withLeast(refusal: unknown): Promise<Connection> {
    const { rpcCode, httpStatus = 0 } = this.translate(refusal).details;
    const isRefusal = rpcCode !== undefined || [400, 422, 500].includes(httpStatus);
    if (!isRefusal || [401, 403, 404, 405].includes(httpStatus)) throw refusal;
    const named = LEGACY_PROTOCOLS.find((revision) => supportedRevisions(refusal).includes(revision));
    return this.legacy(named, true).catch((error: unknown) => {
      throw error instanceof HostError && ABOUT_ACCESS.includes(error.code) ? error : refusal;
    });
  }

  private async overSse(refusal: unknown): Promise<Connection> {
    const { launch } = this;
    const failure = this.translate(refusal);
    const { rpcCode, httpStatus = 0 } = failure.details;
    const mayFallBack = launch.type === "remote" && launch.transport === "auto" && MAYBE_SSE.includes(httpStatus);
    if (!mayFallBack || rpcCode === RPC_CODES.unsupportedVersion) throw refusal;
    await this.reopen("sse");
    try {
      return await this.legacy().catch((error: unknown) =>
        this.isSse() ? this.withLeast(error) : Promise.reject(error),
      );
    } catch (error) {
      // The fallback's own failure would hide the real one, unless it shows that the endpoint does exist.
      throw this.isSse() || ABOUT_ACCESS.includes(this.translate(error).code) ? error : failure;
    }
  }

  private isSse(): boolean {
    return this.rpc.channel.isRecognised === true;
  }

  private async probe(waitMs: number): Promise<Discovery> {
    const wait = Math.min(waitMs, this.options.limit.ms);
    const asking = discover(this.rpc, this.launch).then((outcome) => {
      this.discovery = outcome;
      return outcome;
    });
    const outcome = await unlessAborted(
      within(wait, asking, (): Discovery => ({ kind: "silent" })),
      this.options.signal,
    );
    if (outcome.kind === "silent") this.startedAt += wait;
    return outcome;
  }

  private legacy(wanted = this.launch.clientRevision ?? NEWEST_LEGACY_PROTOCOL, isLeast = false): Promise<Connection> {
    const { launch, rpc } = this;
    const revision = LEGACY_PROTOCOLS.includes(launch.protocol) ? launch.protocol : wanted;
    const capabilities = isLeast ? leastCapabilities(launch) : clientCapabilities(launch, revision);
    const opening = initialize(rpc, launch, revision, capabilities).then(async (server) => {
      const connection = this.connect(server);
      await rpc.notify("notifications/initialized");
      return connection;
    });
    return unlessAborted(this.inTime(opening), this.options.signal);
  }

  private async inTime<T>(work: Promise<T>): Promise<T> {
    const { ms } = this.options.limit;
    return within(this.remaining(), work, () => (this.options.limit.ms > ms ? this.inTime(work) : this.expire()));
  }

  private connect(server: Connection["server"]): Connection {
    const kind = this.discovery?.kind;
    const found = kind === "modern" ? kind : kind === "failed" ? undefined : "legacy";
    // The client's choice says nothing of what else the server speaks.
    const era = !kind && this.launch.clientRevision ? this.options.lastEra : found;
    return new Connection(this.rpc, this.launch, server, era, this.options.events);
  }

  private async reopen(kind = this.rpc.channel.kind): Promise<void> {
    await this.rpc.channel.close({ abrupt: true });
    this.rpc = new RpcClient(await this.options.open(kind), this.options.tap);
  }

  private remaining(): number {
    return Math.max(1, this.startedAt + this.options.limit.ms - Date.now());
  }

  private expire(): never {
    throw timedOut("no answer within", this.options.limit.ms, "startup");
  }

  private translate(thrown: unknown): HostError {
    return translateFailure(thrown, "starting", this.rpc.channel);
  }
}
