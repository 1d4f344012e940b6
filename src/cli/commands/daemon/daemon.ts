import { buildId } from "../../../base/version.js";
import { daemonStatus, startDaemon, stopDaemon } from "../../../daemon/control.js";
import { runDaemon } from "../../../daemon/server.js";
import { Snapshot } from "../../../host/snapshot.js";
import type { Handler } from "../../command.js";
import { type Context, wholeNumber } from "../../context.js";
import { EXIT_CODES } from "../../exit-codes.js";
import { type ForwardedCommand, type FromDaemon, forward, type ToDaemon } from "../../forward.js";
import { openHost } from "../../open-host.js";
import { dim, green } from "../../render/printer.js";
import { describeUnavailable } from "../../render/state.js";
import { runForClient } from "./run-for-client.js";

const IDLE_SECONDS = 1800;
/** Node's timers overflow past this. */
const LONGEST_IDLE_SECONDS = 2_000_000;

const idleSeconds = (flag: string | undefined) =>
  Math.min(LONGEST_IDLE_SECONDS, wholeNumber("--idle", flag, 1) ?? IDLE_SECONDS);

export const start: Handler<{ idle?: string; lazy?: boolean }> = async (context, _, { idle, lazy }, program) => {
  const { io, places } = context;
  // A broken config is reported before anything goes into the background.
  await Snapshot.take(places, context.snapshotOptions);
  const isNew = await startDaemon(places, [io.argv[0] ?? "", "daemon", "run", "--idle", String(idleSeconds(idle))]);
  if (!lazy) await forward(["daemon", "warm", ...context.sharedFlags], io, program.run);
  await report(context, isNew ? "Daemon started" : "Daemon already running");
  return (await daemonStatus(places)) ? 0 : EXIT_CODES.unreachable;
};

/** Runs in the daemon, and starts its servers. */
export const warm: Handler<object> = async (context) => {
  const host = await openHost(context, { offersLogin: true });
  const enabled = host.servers.entries().filter((entry) => entry.enabled);
  for (const state of await Promise.all(enabled.map(({ name }) => host.servers.state(name))))
    if (state.status !== "connected") context.warn(describeUnavailable(state));
};

export const status: Handler<object> = async (context) => {
  await report(context, "Daemon running");
};

export const stop: Handler<object> = async (context) => {
  const stopped = await stopDaemon(context.places);
  if (context.flags.json) context.printJson({ running: false, stopped });
  else
    context.out.line(
      stopped ? green("✓") : dim("○"),
      stopped ? " Daemon stopped" : " No daemon was running for this project",
    );
};

export const run: Handler<{ idle?: string }> = async (context, _, { idle }, program) => {
  const { io, places } = context;
  context.containForeignCode();
  const onListening = () => io.stdout.write("listening\n");
  const running = runDaemon<ForwardedCommand, ToDaemon, FromDaemon>({
    places,
    idleSeconds: idleSeconds(idle),
    signal: io.signal,
    onListening,
    serve: (command, channel, shared) => runForClient(command, channel, shared, program),
  });
  context.onClose(() => running);
  await running;
};

async function report(context: Context, heading: string): Promise<void> {
  const info = await daemonStatus(context.places);
  const { out, places, flags } = context;
  if (!info) {
    if (flags.json) context.printJson({ running: false });
    else out.line(dim("○"), " No daemon is running for this project. To start one, run: mcp daemon start");
    return;
  }
  const { build, pid, idleSeconds, servers } = info;
  if (build !== buildId())
    context.warn("It is of another version, so commands pass it by. To replace it, run: mcp daemon start");
  if (flags.json) return context.printJson({ running: true, pid, project: places.project, idleSeconds, servers });
  out.line(green("✓"), ` ${heading}`, dim(`  pid ${pid} · exits after ${idleSeconds} s idle`));
  out.line("    ", servers.length > 0 ? `Connected: ${servers.join(", ")}` : "No server is connected yet.");
}
