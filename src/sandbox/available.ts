// Whether a sandbox can be made here, and if not, why.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { asHostError, HostError } from "../base/errors.js";
import { holds, type Places } from "../base/places.js";
import { findProgram, followPath } from "./paths.js";

const SEATBELT = "/usr/bin/sandbox-exec";
const WITHOUT = 'To run it unconfined, set "sandbox": false in its entry.';
const INSTALL: [program: string, command: string][] = [
  ["apt-get", "sudo apt-get install bubblewrap"],
  ["dnf", "sudo dnf install bubblewrap"],
  ["pacman", "sudo pacman -S bubblewrap"],
  ["zypper", "sudo zypper install bubblewrap"],
  ["apk", "sudo apk add bubblewrap"],
];

/** The program that confines. It runs outside the sandbox, so it is never one that a project could supply. */
export function sandboxProgram({ env, project, home }: Places): string {
  if (process.platform === "darwin" && existsSync(SEATBELT)) return SEATBELT;
  if (process.platform !== "linux") throw unavailable("There is one only on Linux and macOS.", WITHOUT);
  const isProjects = (folder: string) => !holds(project, home) && holds(project, followPath(folder).real);
  const folders = (env.PATH || "/usr/bin:/bin")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !isProjects(folder));
  const program = findProgram("bwrap", folders.join(delimiter), "/");
  if (program) return program;
  const [, command] = INSTALL.find(([manager]) => findProgram(manager, "/usr/bin:/sbin", "/")) ?? [];
  throw unavailable(
    "bubblewrap is not installed.",
    `${command ? `Run: ${command}` : "Install the package bubblewrap."}\n${WITHOUT}`,
  );
}

/** Undefined unless the text is the last word of a sandbox that could not be set up. */
export function setupFailure(stderr: string): HostError | undefined {
  const cause = /^(?:bwrap|sandbox-exec): (.*)\n?$/.exec(stderr)?.[1];
  if (cause === undefined) return undefined;
  if (!/namespace|uid map|loopback|mount proc|make \/ slave|pivot_root/i.test(cause))
    return unavailable(`${cause}.`, WITHOUT);
  const hint = existsSync("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    ? "AppArmor may be refusing it. Enable the profile bwrap-userns-restrict, from the package apparmor-profiles."
    : "It needs user namespaces, which this kernel or container does not allow.";
  return unavailable(`bubblewrap says: ${cause.replace(/\.$/, "")}.`, `${hint}\n${WITHOUT}`);
}

/** Makes one for real, since a kernel, a container or AppArmor may refuse it. */
export async function sandboxProblem(places: Places): Promise<HostError | undefined> {
  try {
    const program = sandboxProgram(places);
    const options =
      program === SEATBELT
        ? ["-p", "(version 1) (allow default)"]
        : ["--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"];
    return await new Promise((resolve) =>
      execFile(program, [...options, "/bin/sh", "-c", ":"], { env: {}, timeout: 10_000 }, (error, _stdout, stderr) =>
        resolve(
          error ? (setupFailure(stderr) ?? unavailable(`${program} failed. ${stderr.trim()}`, WITHOUT)) : undefined,
        ),
      ),
    );
  } catch (error) {
    return asHostError(error);
  }
}

function unavailable(cause: string, hint: string): HostError {
  return new HostError("unreachable", `No sandbox can be made. ${cause}`, { hint });
}
