// Downloads the package of an npx or uvx command once, and gives the command that runs it with no runner and no network.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { cancelled, HostError } from "../base/errors.js";
import { withFileLock } from "../base/file-lock.js";
import { PRIVATE_FOLDER } from "../base/files.js";
import { fingerprint } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { holds, type Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";
import { setupFailure } from "./available.js";
import type { ServerToConfine } from "./grants.js";
import { type AllowedHost, PUBLIC, parseAllowedHost } from "./hosts.js";
import { type Installer, type InstallStep, localProgram, npmInstaller, uvInstaller } from "./installers.js";
import { Layout } from "./layout.js";
import { followPath } from "./paths.js";
import { pathsOfCommand, type SearchSettings } from "./programs.js";
import { parseRunnerCommand } from "./runners.js";
import { startConfined } from "./start.js";

export interface PackageCommand {
  command: string[];
  /** What it needs of the toolchain. */
  programs: string[];
  /** The downloaded package, and its programs. */
  folder?: string;
  bin?: string;
}

interface Setting {
  places: Places;
  search: SearchSettings;
  signal: AbortSignal | undefined;
  /** What any process with a network needs. */
  base: string[];
}

const DOWNLOAD_MS = 600_000;
/** Of the user's variables, a download gets only these, and its installer's own settings. */
const BASICS =
  /^(PATH|LANG|LC_\w+|TZ|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|PYENV_VERSION)$/;

export async function packageCommand(runner: string, server: ServerToConfine, given: Setting): Promise<PackageCommand> {
  const { places } = given;
  const wanted = parseRunnerCommand(basename(runner) === "npx" ? "npx" : "uvx", server.args);
  const setting = { ...given, search: { ...given.search, searchPath: installersPath(runner, server, places) } };
  const installer = (wanted.runner === "npx" ? npmInstaller : uvInstaller)(wanted, server.env, places, setting.search);
  const folder = join(followPath(places.data).real, "packages", fingerprint(installer.identity));
  // The mark is outside the folder, which the package's own scripts can write.
  const mark = new StateFile(`${folder}.json`, { version: 1, parse: (stored) => stored });
  if (!mark.recall() || !existsSync(folder)) {
    // Only now, since a server that has run could have put it there.
    const installed = server.isolated ? undefined : localProgram(wanted, server.cwd);
    if (installed)
      return { command: [installed, ...wanted.args], programs: pathsOfCommand(installed, wanted.args, given.search) };
    await withFileLock(folder, async () => {
      if (mark.recall() && existsSync(folder)) return;
      await rm(mark.path, { force: true });
      await download(installer, folder, server, setting);
      await mark.remember({ package: wanted.target });
    });
  }
  const program = installer.programIn(folder);
  const args = wanted.args;
  return {
    command: [program, ...args],
    programs: [...installer.runtime, ...installer.neededBy(args)],
    folder,
    bin: dirname(program),
  };
}

/**
 * An installer sees the user's registry tokens, and fills a folder that other entries share. So it is never one that a
 * project or a server could supply, whatever the entry's own PATH says.
 */
function installersPath(
  runner: string,
  { sandbox, neighbours }: ServerToConfine,
  { env, project, home }: Places,
): string {
  const writable = [project, ...sandbox.write, ...(neighbours?.writable ?? [])].map((path) => followPath(path).real);
  // In a grant of the whole home, the folders on the PATH are guarded.
  const isTrusted = (folder: string) =>
    !writable.some((one) => !holds(one, home) && holds(one, followPath(folder).real));
  const folders = (env.PATH ?? "/usr/bin:/bin").split(":").filter((folder) => folder.startsWith("/"));
  // A host that is started from a desktop may not have the runner on its PATH.
  const all = folders.includes(dirname(runner)) ? folders : [...folders, dirname(runner)];
  return all.filter(isTrusted).join(":");
}

async function download(
  installer: Installer,
  folder: string,
  server: ServerToConfine,
  setting: Setting,
): Promise<void> {
  const homeFolder = `${folder}.home`;
  const clear = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 2 });
  try {
    await clear(folder);
    await mkdir(folder, { recursive: true, mode: PRIVATE_FOLDER });
    for (const step of installer.steps(folder)) {
      // What one step's settings left in its home, the next must not find.
      await clear(homeFolder);
      await run(step, installer, { folder, homeFolder }, server, setting);
    }
  } catch (error) {
    await clear(folder).catch(() => {});
    throw error;
  } finally {
    await clear(homeFolder).catch(() => {});
  }
}

async function run(
  step: InstallStep,
  installer: Installer,
  { folder, homeFolder }: { folder: string; homeFolder: string },
  { sandbox: { stateFolder } }: ServerToConfine,
  { places, signal, base, search }: Setting,
): Promise<void> {
  const basics = Object.entries(places.env).filter(
    (variable): variable is [string, string] => BASICS.test(variable[0]) && variable[1] !== undefined,
  );
  const programs = [...base, ...installer.tools, ...installer.runtime, ...step.files];
  const confined = await startConfined({
    command: step.command,
    cwd: folder,
    env: { ...Object.fromEntries(basics), PATH: search.searchPath, ...step.env },
    layout: new Layout({ read: [], write: [], programs, ours: [[folder, "write"]] }, places),
    network: [PUBLIC, ...installer.registries].flatMap((host): AllowedHost | [] => parseAllowedHost(host) ?? []),
    homeFolder,
    stateFolder,
    places,
  });
  const { child } = confined;
  let output = "";
  child.stdin.on("error", () => {}).end();
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => (output = (output + text).slice(-LIMITS.stderrBytes)));
  try {
    const limit = AbortSignal.timeout(DOWNLOAD_MS);
    const [code] = await once(child, "close", { signal: signal ? AbortSignal.any([signal, limit]) : limit }).catch(
      () => {
        throw signal?.aborted
          ? cancelled()
          : new HostError("timeout", "Its package was still downloading after ten minutes.");
      },
    );
    if (code === 0 || step.mayFail) return;
    const lines = output
      .replace(/\/\/[^\s/@]+@/g, "//***@")
      .split("\n")
      .filter((line) => line.trim() && !/complete log/.test(line));
    throw (
      setupFailure(output) ??
      new HostError(
        "unreachable",
        `Its package could not be downloaded: ${lines.find((line) => /\w+ \w+ \w+ \w+ \w/.test(line)) ?? lines[0] ?? `exit code ${code}`}`,
        {
          hint: "Check its name and version, and your network. The download is confined, and has none of the entry's variables.",
          stderr: lines.slice(-10).join("\n"),
        },
      )
    );
  } finally {
    await confined.release();
  }
}
