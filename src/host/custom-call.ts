import { randomUUID } from "node:crypto";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { withBigInts } from "../base/bigints.js";
import { cancelled, HostError, messageOf } from "../base/errors.js";
import type { JsonObject } from "../base/json.js";
import { unlessAborted } from "../base/waiting.js";
import { CallClock } from "../connect/call-clock.js";
import { timeoutsOf } from "../connect/launch.js";
import { type CustomContext, type CustomTool, resultOf } from "../custom/definition.js";
import { type CallControls, enforce } from "./consent.js";
import type { Host } from "./host.js";

/** Runs a tool in this process, under the time limits of any other call. What it throws becomes a tool error. */
export async function callCustom(
  host: Host,
  id: string,
  tool: CustomTool,
  args: JsonObject,
  controls: CallControls,
): Promise<CallToolResult> {
  if (controls.signal?.aborted) throw cancelled();
  const { places, policy, options, config } = host.snapshot;
  const controller = new AbortController();
  const cancel = () => controller.abort(cancelled());
  const timeouts = timeoutsOf({ timeouts: config.settings.timeout, timeoutMs: options.timeoutMs });
  const clock = new CallClock(timeouts, (error, setting) =>
    controller.abort(error.with({ hint: `If it needs longer, set "timeout": {"${setting}": MS} under "mcp".` })),
  );
  let progress = 0;
  const context: CustomContext = {
    sessionID: `mcpmoor-${process.pid}`,
    messageID: randomUUID(),
    agent: policy.agent,
    directory: places.cwd,
    worktree: places.project,
    abort: controller.signal,
    metadata({ title }) {
      clock.progress();
      controls.onProgress?.({ progress: ++progress, message: title });
    },
    async ask({ permission, patterns = [] }) {
      const verdict = host.verdicts.forResources(permission, patterns.length > 0 ? patterns : ["*"]);
      const attempt = { id: `${id} (${permission})`, arguments: { patterns }, identity: () => tool.identity };
      await clock.waitFor(enforce(host, verdict, attempt, controls));
    },
  };
  controls.signal?.addEventListener("abort", cancel);
  try {
    return resultOf(await unlessAborted((async () => tool.run(withBigInts(args), context))(), controller.signal));
  } catch (error) {
    if (controller.signal.aborted) throw controller.signal.reason;
    if (error instanceof HostError) throw error;
    return { content: [{ type: "text", text: messageOf(error) }], isError: true };
  } finally {
    clock.stop();
    controls.signal?.removeEventListener("abort", cancel);
  }
}
