// A request that is sent gets two lines in the audit log: one on disk before it leaves, and one with its outcome.
import { randomUUID } from "node:crypto";
import { closeSync, fdatasync, mkdirSync, openSync, writeSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { asHostError, HostError, messageOf, systemCode } from "../base/errors.js";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "../base/files.js";
import type { JsonObject } from "../base/json.js";
import { resolvePath } from "../base/places.js";
import { shorten } from "../base/words.js";
import type { ConfigView } from "../routing/config-view.js";
import type { Next, Services, Step, TrackedRequest } from "./request.js";

const AUDIT_VERSION = 1;
const LONGEST_ID = 128;
/** A pipe or a terminal has no disk to wait for. */
const CANNOT_SYNC = ["EINVAL", "ENOTSUP"];

/** It stands before `resolve`, so that it sees a refusal too. A request that got no verdict leaves no line. */
export async function auditOutcome(
  request: TrackedRequest,
  next: Next<TrackedRequest>,
  services: Services,
): Promise<JsonObject> {
  const { history } = request;
  const time = new Date();
  let log = openLog(services.snapshot);
  const write = (outcome: string, durationMs?: number) => {
    if (!log || !history.decision) return;
    const { name, verdict } = history.decision;
    const line = {
      version: AUDIT_VERSION,
      time,
      agent: services.snapshot.policy.agent,
      tool: shorten(name, LONGEST_ID),
      verdict: verdict.action,
      rule: verdict.rule || verdict.ownPath ? services.verdicts.explain(verdict) : null,
      outcome,
      durationMs,
      id: log.id,
    };
    const bytes = Buffer.from(`${JSON.stringify(line)}\n`);
    if (writeSync(log.descriptor, bytes) < bytes.length) throw new Error("the disk is full");
  };
  history.recordAttempt = () => {
    // The log may have been turned on while the request waited for consent.
    log ??= openLog(services.snapshot);
    return log && recordAttempt(log);
  };
  const recordAttempt = async ({ descriptor, path }: { descriptor: number; path: string }) => {
    history.recordAttempt = undefined;
    try {
      write("started");
      await promisify(fdatasync)(descriptor);
    } catch (cause) {
      if (!CANNOT_SYNC.includes(systemCode(cause) ?? "")) throw unwritable(path, cause);
    }
  };
  let outcome = "ok";
  try {
    const result = await next(request);
    if (result.isError) outcome = "tool_error";
    return result;
  } catch (error) {
    outcome = asHostError(error).code;
    throw error;
  } finally {
    try {
      write(outcome, Date.now() - time.getTime());
    } catch {
      // The call has taken effect, and failing it now would invite a repeat.
    }
    if (log) closeSync(log.descriptor);
  }
}

export const auditAttempt: Step = (request, next) => {
  const recording = request.history.recordAttempt?.();
  return recording ? recording.then(() => next(request)) : next(request);
};

function auditPath({ config, places }: ConfigView): string | undefined {
  const { audit } = config.settings;
  if (!audit) return undefined;
  if (audit === true) return join(places.data, "audit.jsonl");
  const file = config.layers.findLast((layer) => layer.settings.audit !== undefined)?.file ?? "";
  return resolvePath(audit, isAbsolute(file) ? dirname(file) : places.cwd, places.home);
}

/** `id` ties a request's two lines together. */
function openLog(snapshot: ConfigView) {
  const path = auditPath(snapshot);
  return path === undefined ? undefined : { path, descriptor: openFile(path), id: randomUUID() };
}

function openFile(path: string): number {
  try {
    try {
      return openSync(path, "a", PRIVATE_FILE);
    } catch (error) {
      if (systemCode(error) !== "ENOENT") throw error;
      mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_FOLDER });
      return openSync(path, "a", PRIVATE_FILE);
    }
  } catch (cause) {
    throw unwritable(path, cause);
  }
}

function unwritable(path: string, cause: unknown): HostError {
  return new HostError("storage", `Cannot write the audit log ${path}: ${messageOf(cause)}`, {
    cause,
    hint: 'The call was not made. Correct "audit" in your config, or the file\'s permissions.',
  });
}
