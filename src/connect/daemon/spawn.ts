import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { HostError, messageOf } from "../../base/errors.js";
import { ancestors, type Places } from "../../base/places.js";
import { inheritedEnvironment } from "../environment.js";
import type { DaemonRole } from "./messages.js";

/** Resolves once the new daemon listens. */
export async function spawnDaemon(places: Places, role: DaemonRole, idleSeconds: number | undefined): Promise<void> {
  const failure = (reason: string) =>
    new HostError("unreachable", `The daemon did not start. ${reason}`.trim(), {
      hint:
        role === "shared"
          ? 'To run the server without it, remove "shared" from its entry.'
          : "Commands work without it.",
    });
  const program = ownProgram();
  if (!program) throw failure("The mcpmoor package, which has its program, was not found.");
  const flags = [...(role === "shared" ? ["--shared"] : []), ...(idleSeconds ? ["--idle", String(idleSeconds)] : [])];
  const command = [process.execPath, program, "daemon", "run", ...flags];
  // Through a shell that leaves at once, since some agents end every descendant of a gateway along with it.
  const [file = "", ...args] = process.platform === "win32" ? command : ["/bin/sh", "-c", '"$@" &', "sh", ...command];
  // It holds no secret of this shell: each caller brings its own variables.
  const { passed } = inheritedEnvironment(places.env, { command: [] });
  const child = spawn(file, args, {
    cwd: places.project,
    env: { ...passed, ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: "1" }) },
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const complaint = text(child.stderr).catch(() => "");
  await new Promise((resolve, reject) => {
    child.stdout.once("data", resolve).once("end", async () => reject(failure(await complaint)));
    child.once("error", (error) => reject(failure(messageOf(error))));
  });
  child.stdout.destroy();
  child.stderr.destroy();
  child.unref();
}

/** This code is in the package's `dist`, or else in the bundle of a program that depends on the package. */
function ownProgram(): string | undefined {
  const root = ancestors(dirname(fileURLToPath(import.meta.url)))
    .flatMap((folder) => [folder, join(folder, "node_modules", "mcpmoor")])
    .find((folder) => ["bin/mcp.js", "dist/launcher.cjs"].every((file) => existsSync(join(folder, file))));
  return root && join(root, "bin/mcp.js");
}
