import { setTimeout as sleep } from "node:timers/promises";
import { withBigInts } from "../base/bigints.js";
import { asHostError, type ErrorCode, type HostError } from "../base/errors.js";
import { mapExactNumbers, parseExact, stringifyExact } from "../base/exact-json.js";
import { stableJson } from "../base/json.js";
import { didYouMean } from "../base/suggest.js";
import { unlessAborted } from "../base/waiting.js";
import { count, shorten } from "../base/words.js";
import { definitionOf, type ServerEntry } from "../config/model.js";
import type { Expectations } from "../config/schema.js";
import type { Host } from "../host/host.js";
import { textOf } from "../protocol/results.js";
import type { HostTool, ListedServer } from "../routing/catalog.js";
import { type ServerState, unavailable } from "../routing/status.js";
import { driftCheck } from "./drift.js";
import type { Check } from "./result.js";

export interface ServerCheckOptions {
  retries: number;
  /** Aborts at the deadline, with the HostError that says so. */
  signal: AbortSignal;
}

type Probe = NonNullable<Expectations["probes"]>[number];
type Attempt<T> = { value: T; isWorthRetrying: boolean };

const FLAKY: ErrorCode[] = ["unreachable", "timeout", "server_exited", "rate_limited", "session_expired", "protocol"];
/** Only failures that show the call was never carried out. */
const NOT_CARRIED_OUT: ErrorCode[] = ["unreachable", "rate_limited", "session_expired"];
const RETRY_PAUSE_MS = 300;

/** Connects, lists, and tests the entry's expectations and its lock. */
export async function checkServer(
  host: Host,
  entry: ServerEntry,
  options: ServerCheckOptions,
): Promise<{ state: ServerState; checks: Check[] }> {
  const { signal } = options;
  const ceiling = definitionOf(entry)?.check?.maxLatencyMs;
  const { value: state, retries } = await withRetries(options, async (isRetry) => {
    if (isRetry) host.pool.drop(({ launch }) => launch.name === entry.name);
    const value = await unlessAborted(host.servers.state(entry.name), signal).catch(() =>
      unavailable(entry, asHostError(signal.reason)),
    );
    return {
      value,
      isWorthRetrying:
        value.status === "connected"
          ? latencyOf(value) > (ceiling ?? Number.POSITIVE_INFINITY)
          : FLAKY.includes(value.error.code),
    };
  });

  const health =
    state.status === "connected"
      ? await connectedChecks(host, state, retries, options)
      : [{ ...failure("connect", state.error, `${state.status}: `), retries }];
  // A server that may be absent may still not change under us.
  const isOptional = definitionOf(entry)?.check?.optional;
  const excused = health.map(
    (check): Check => (isOptional && check.outcome === "fail" ? { ...check, outcome: "warn" } : check),
  );
  const drift = state.status === "connected" ? driftCheck(state, host.snapshot) : [];
  return { state, checks: [...excused, ...drift].map((check) => ({ server: entry.name, at: entry.origin, ...check })) };
}

async function connectedChecks(
  host: Host,
  listed: ListedServer & { status: "connected" },
  retries: number,
  options: ServerCheckOptions,
): Promise<Check[]> {
  const { entry, link, list } = listed;
  const { tools: wanted, maxLatencyMs, probes = [] } = link.launch.expectations ?? {};
  const { tools } = host.tools.catalog([listed]);
  const ms = latencyOf(listed);
  const at = (...path: (string | number)[]) => entry.originOf(["check", ...path]);
  const checks: Check[] = [
    {
      name: "connect",
      outcome: "pass",
      message: `${count(tools.length, "tool")}, protocol ${list.protocol}, ${ms} ms`,
      ms,
      retries,
    },
  ];

  if (wanted) {
    const missing = wanted.filter((name) => !findTool(tools, name));
    const [first] = missing;
    const message = first === undefined ? `Has ${wanted.join(", ")}` : `Missing: ${missing.join(", ")}.`;
    const hint =
      first &&
      didYouMean(
        first,
        tools.map(({ name }) => name),
      );
    checks.push({ name: "tools", outcome: first === undefined ? "pass" : "fail", message, hint, at: at("tools") });
  }
  if (maxLatencyMs !== undefined) {
    const message = `Ready in ${ms} ms, ${ms > maxLatencyMs ? "over" : "within"} the ceiling of ${maxLatencyMs} ms`;
    checks.push({ name: "latency", outcome: ms > maxLatencyMs ? "fail" : "pass", message, at: at("maxLatencyMs") });
  }
  for (const [index, probe] of probes.entries()) {
    const { value, retries } = await withRetries(options, () => runProbe(host, tools, probe, options.signal));
    checks.push({ ...value, retries, at: at("probes", index) });
  }
  return checks;
}

async function runProbe(host: Host, tools: HostTool[], probe: Probe, signal: AbortSignal): Promise<Attempt<Check>> {
  const name = `probe ${probe.tool}`;
  const began = performance.now();
  const verdict = (mistake: string | undefined, detail?: string): Attempt<Check> => {
    const ms = Math.round(performance.now() - began);
    const value: Check = mistake
      ? { name, outcome: "fail", message: mistake, detail, ms }
      : { name, outcome: "pass", message: `As expected, ${ms} ms`, ms };
    return { value, isWorthRetrying: false };
  };
  const tool = findTool(tools, probe.tool);
  if (!tool) return verdict(`There is no tool "${probe.tool}".`);
  try {
    const result = await host.send({
      caller: { kind: "program", id: probe, client: "check" },
      interaction: {},
      signal,
      method: "tools/call",
      params: { name: tool.id, arguments: probe.arguments ?? {} },
      skipsValidation: probe.isError,
    });
    const { structuredContent: structured } = result;
    const text = textOf(result) || (structured === undefined ? "" : stringifyExact(structured));
    const shown = `Got: ${shorten(host.pool.redactor.text(text), 500)}`;
    if (Boolean(result.isError) !== Boolean(probe.isError))
      return verdict(result.isError ? "The tool reported an error." : "An error was expected.", shown);
    if (probe.contains !== undefined && !text.includes(probe.contains))
      return verdict(`The result does not contain ${JSON.stringify(probe.contains)}.`, shown);
    const readings = [text, structured, parseExact(text)].map(comparable);
    if (probe.equals !== undefined && !readings.includes(comparable(probe.equals)))
      return verdict(`The result is not ${stringifyExact(probe.equals)}.`, shown);
    return verdict(undefined);
  } catch (thrown) {
    const error = asHostError(signal.aborted ? signal.reason : thrown);
    // A server may refuse arguments with a JSON-RPC error in place of a result.
    if (probe.isError && error.code === "invalid_arguments" && error.details.rpcCode !== undefined) {
      const isMatch = probe.equals === undefined && error.message.includes(probe.contains ?? "");
      return verdict(isMatch ? undefined : "The server refused the call in other words.", `Got: ${error.message}`);
    }
    const shown =
      error.code === "denied" ? error.with({ hint: 'Probes obey permissions: make this call "allow".' }) : error;
    return { value: failure(name, shown), isWorthRetrying: NOT_CARRIED_OUT.includes(error.code) };
  }
}

/** 1.0 equals 1. An integer past 2^53 is compared by its digits, which an expectation may give as a string. */
function comparable(value: unknown): string {
  const plain = mapExactNumbers(value, (number) => {
    const native: unknown = withBigInts(number);
    return typeof native === "bigint" ? String(native) : native;
  });
  return stableJson(plain);
}

async function withRetries<T>(
  { retries: most, signal }: ServerCheckOptions,
  attempt: (isRetry: boolean) => Promise<Attempt<T>>,
) {
  for (let retries = 0; ; retries++) {
    const { value, isWorthRetrying } = await attempt(retries > 0);
    if (!isWorthRetrying || retries === most || signal.aborted) return { value, retries };
    await sleep(RETRY_PAUSE_MS * 2 ** Math.min(retries, 4), undefined, { signal }).catch(() => {});
  }
}

function failure(name: string, { message, hint, details: { stderr } }: HostError, prefix = ""): Check {
  return {
    name,
    outcome: "fail",
    message: prefix + message,
    hint,
    detail: stderr && !message.includes(stderr) ? stderr : undefined,
  };
}

function findTool(tools: HostTool[], nameOrId: string): HostTool | undefined {
  return tools.find(({ name }) => name === nameOrId) ?? tools.find(({ id }) => id === nameOrId);
}

function latencyOf({ link, list }: ListedServer): number {
  return Math.round(link.startMs + list.listMs);
}
