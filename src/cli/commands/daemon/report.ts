import { megabytes } from "../../../base/limits.js";
import { buildId } from "../../../base/version.js";
import { daemonStatus } from "../../../connect/daemon/control.js";
import type { InstanceInfo } from "../../../connect/daemon/messages.js";
import { residentBytes } from "../../../connect/stdio/memory.js";
import type { Context } from "../../context.js";
import { dim, green } from "../../render/printer.js";

/** Prints whether a daemon runs for the project, and each instance that it holds. */
export async function reportDaemon(context: Context, heading: string): Promise<void> {
  const { out, places, flags } = context;
  const [commands, shared] = await Promise.all([daemonStatus(places, "commands"), daemonStatus(places, "shared")]);
  const info = commands ?? shared;
  if (!info) {
    if (flags.json) context.printJson({ running: false });
    else out.line(dim("○"), " No daemon is running for this project. To start one, run: mcp daemon start");
    return;
  }
  if (commands && commands.build !== buildId())
    context.warn("It is of another version, so commands pass it by. To replace it, run: mcp daemon start");
  const { pid, idleSeconds } = info;
  const servers = [...new Set([commands, shared].flatMap((role) => role?.servers ?? []))];
  const instances = await Promise.all([commands, shared].flatMap((role) => role?.instances ?? []).map(withMemory));
  const runsCommands = commands !== undefined;
  if (flags.json)
    return context.printJson({
      running: true,
      pid,
      project: places.project,
      idleSeconds,
      runsCommands,
      servers,
      instances,
    });
  out.line(green("✓"), ` ${heading}`, dim(`  pid ${pid} · exits after ${idleSeconds} s idle`));
  out.line("    ", servers.length > 0 ? `Connected: ${servers.join(", ")}` : "No server is connected yet.");
  for (const { name, shared, pid, folder, memoryBytes } of instances) {
    const facts = [shared && "shared", pid && `pid ${pid}`, memoryBytes && megabytes(memoryBytes), folder ?? "remote"];
    out.line("      ", name, dim(`  ${facts.filter(Boolean).join(" · ")}`));
  }
  if (!runsCommands)
    out.line("    It holds only shared servers. To keep the others running too, run: mcp daemon start");
  else if (shared && shared.pid !== pid)
    out.line(`    An earlier daemon, pid ${shared.pid}, holds the shared servers.`);
}

async function withMemory(instance: InstanceInfo) {
  return { ...instance, memoryBytes: instance.pid === undefined ? undefined : await residentBytes(instance.pid) };
}
