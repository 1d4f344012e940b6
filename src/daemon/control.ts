import { spawn } from "node:child_process";
import { rm, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { HostError } from "../base/errors.js";
import { withFileLock } from "../base/file-lock.js";
import type { Places } from "../base/places.js";
import { buildId } from "../base/version.js";
import { inheritedEnvironment } from "../connect/environment.js";
import { addressFile, readAddress } from "./address.js";
import { type DaemonRequest, reachDaemon } from "./client.js";
import type { DaemonInfo } from "./json-socket.js";

export async function daemonStatus(places: Places): Promise<DaemonInfo | undefined> {
  const daemon = await reachDaemon(places);
  daemon?.channel.socket.destroy();
  return daemon?.info;
}

/** Starts `command`, which must run the daemon, unless one of this build is running. True if it started one. */
export function startDaemon(places: Places, command: string[]): Promise<boolean> {
  return withFileLock(addressFile(places), async () => {
    if ((await daemonStatus(places))?.build === buildId()) return false;
    await stopUnlocked(places);
    // It holds no secret of this shell: each command brings its own variables.
    const env = inheritedEnvironment(places.env, { command: [] }).passed;
    const child = spawn(process.execPath, command, {
      cwd: places.project,
      env,
      detached: true,
      windowsHide: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    const complaint = text(child.stderr).catch(() => "");
    const isListening = await new Promise((resolve) => {
      child.stdout.once("data", () => resolve(true));
      child.once("exit", () => resolve(false)).once("error", () => resolve(false));
    });
    if (!isListening)
      throw new HostError("unreachable", `The daemon did not start. ${await complaint}`.trim(), {
        hint: "Commands work without it.",
      });
    child.stdout.destroy();
    child.stderr.destroy();
    child.unref();
    return true;
  });
}

/** Resolves once its servers have ended. True if there was one to stop. */
export async function stopDaemon(places: Places): Promise<boolean> {
  return readAddress(places) ? withFileLock(addressFile(places), () => stopUnlocked(places)) : false;
}

async function stopUnlocked(places: Places): Promise<boolean> {
  const address = readAddress(places);
  const daemon = await reachDaemon<never, DaemonRequest<never>>(places);
  daemon?.channel.send({ stop: true });
  await daemon?.channel.next();
  // What a killed daemon left. A hung one ends itself on waking, when it finds its address gone.
  await rm(addressFile(places), { force: true });
  if (address && process.platform !== "win32") {
    await rm(address.socket, { force: true });
    await rmdir(dirname(address.socket)).catch(() => {});
  }
  return daemon !== undefined;
}
