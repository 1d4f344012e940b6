// The sandbox on Linux.
import { type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, watch } from "node:fs";
import { readFile } from "node:fs/promises";
import { isIP, Server } from "node:net";
import { basename, dirname } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { HostError } from "../base/errors.js";
import { isPlaceholder } from "../base/placeholder-files.js";
import { shortPath } from "../base/places.js";
import { within } from "../base/waiting.js";
import { sandboxProgram } from "./available.js";
import { type AllowedHost, type Endpoint, isLocalhost } from "./hosts.js";
import { type Confined, environmentOf, type Job, preloadFile, proxyOf, refusingSocket, sharedFile } from "./job.js";
import { holdMountPoints } from "./mount-points.js";
import { mountsOf } from "./mounts.js";
import { handOverScript } from "./node-preload.js";
import { followPath, statsOf } from "./paths.js";
import { seccompFilter } from "./seccomp.js";

const PRELOAD = "/run/mcpmoor/preload.cjs";
const SOCKET = "/run/mcpmoor/socket";
const PROXY_PORT = 31_280;
const [ARGUMENTS_FD, SECCOMP_FD, INFO_FD, IPC_FD] = [3, 4, 5, 6];
const ENDING_MS = 2000;
const LOCAL_NAMES = "127.0.0.1 localhost\n::1 localhost\n";
/** These would put the server's code into the shell that still holds our channel. */
const STEERS_LOADER = /^(LD_|GCONV_PATH$|GLIBC_TUNABLES$|BASH_|ENV$)/;

/** A listener inside the sandbox's network. Without an endpoint, it is the proxy. */
interface Listener {
  host: string;
  port: number;
  endpoint?: Endpoint;
}

export async function startInBubblewrap(job: Job): Promise<Confined> {
  const { places, layout, network } = job;
  const program = sandboxProgram(places);
  job.onEnd(await holdMountPoints(layout.guards, places));
  for (const { path } of layout.guards) if (!statsOf(path)) layout.access.delete(path);

  const listeners = network === true || network.length === 0 ? [] : listenersFor(network);
  const names = listeners.flatMap(({ host, endpoint }) =>
    endpoint && !isLocalhost(endpoint.host) ? `${host} ${endpoint.host}\n` : [],
  );
  const files: Record<string, string> = { [PRELOAD]: preloadFile(places) };
  if (network !== true) files["/etc/hosts"] = sharedFile(places, ".hosts", LOCAL_NAMES + [...new Set(names)].join(""));
  else for (const path of ["/etc/hosts", "/etc/resolv.conf"]) if (existsSync(path)) files[path] = followPath(path).real;
  const isOff = network !== true && listeners.length === 0;
  if (isOff) files[SOCKET] = await refusingSocket(job);
  const mounts = mountsOf(layout, places, job.homeFolder, job.cwd, files);
  // On this machine's own network, sockets that have no path are in reach too.
  const allowsUnixSockets = network !== true && !mounts.exposesSockets;
  // In a namespace of its own it could drop the mounts that guard a writable folder. Browsers confine their pages with one.
  const filter = seccompFilter({ allowsUnixSockets, allowsUserNamespaces: !mounts.hasGuards });
  const route = listeners[0] ? { port: listeners[0].port } : isOff && allowsUnixSockets ? { socket: SOCKET } : {};
  const variables = environmentOf(
    { ...job, env: { HOME: places.home, ...job.env, TMPDIR: mounts.temporary } },
    PRELOAD,
    route,
  );
  const late = listeners.length > 0 ? variables.filter(([name]) => STEERS_LOADER.test(name)) : [];

  // The variables go through a pipe: bubblewrap itself runs outside, and any user can read its command line.
  const options = [
    ...["--unshare-all", "--unshare-user", ...(network === true ? ["--share-net"] : [])],
    ...["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--seccomp", String(SECCOMP_FD)],
    ...["--info-fd", String(INFO_FD)],
    ...mounts.options,
    ...["--chdir", job.cwd],
    ...variables.flatMap((variable) => (late.includes(variable) ? [] : ["--setenv", ...variable])),
  ];
  if (options.some((option) => option.includes("\0")))
    throw new HostError("config", "A variable or a path holds a NUL character.", { hint: "Remove it." });
  const command =
    listeners.length > 0
      ? afterHandOver(
          job.command,
          listeners,
          late.map((variable) => variable.join("=")),
        )
      : job.command;
  const proxy = listeners.length > 0 ? await proxyOf(job) : undefined;
  const stdio: StdioOptions = ["pipe", "pipe", "pipe", "pipe", "pipe", "pipe", ...(proxy ? ["ipc" as const] : [])];
  const identities = new Map(mounts.watched.map((path) => [path, identityOf(path)]));
  const child = spawn(program, ["--args", String(ARGUMENTS_FD), "--", ...command], {
    cwd: "/",
    env: {},
    stdio,
    detached: true,
  });
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const confined: Confined = { child: child as ChildProcessWithoutNullStreams };
  const info = text(child.stdio.at(INFO_FD) as Readable).catch(() => "");
  // The placeholders must outlast every process that they keep out.
  job.onEnd(async () => {
    child.kill("SIGKILL");
    await untilEnded(/"child-pid": (\d+)/.exec(await within(ENDING_MS, info, () => ""))?.[1]);
  });
  endIfReplaced(identities, confined, job);
  const send = (descriptor: number, content: string | Buffer) =>
    (child.stdio[descriptor] as Writable).on("error", () => {}).end(content);
  send(SECCOMP_FD, filter);
  send(ARGUMENTS_FD, `${options.join("\0")}\0`);
  child.on("message", (at, listener) => {
    if (listener instanceof Server) proxy?.serve(listener, listeners[Number(at)]?.endpoint);
  });
  return confined;
}

/** A host that is named with its port gets a listener of its own, for programs that use no proxy, such as database drivers. */
function listenersFor(allowed: AllowedHost[]): Listener[] {
  const named = allowed.filter(({ host }) => isLocalhost(host) || (!host.startsWith("*") && !isIP(host)));
  const hosts = [...new Set(named.map(({ host }) => host))];
  const direct = named.flatMap(({ host, ports }) => {
    const at = hosts.indexOf(host);
    const addresses = isLocalhost(host) ? ["127.0.0.1", "::1"] : [`127.77.${at >> 7}.${(at & 127) + 1}`];
    const open = ports === "any" ? [] : ports.filter((port) => port >= 1024);
    return open.flatMap((port) => addresses.map((address) => ({ host: address, port, endpoint: { host, port } })));
  });
  let port = PROXY_PORT;
  while (direct.some((listener) => listener.port === port)) port++;
  return [{ host: "127.0.0.1", port }, ...direct];
}

function afterHandOver(command: string[], listeners: Listener[], variables: string[]): string[] {
  const script = [
    `/usr/bin/env -i NODE_CHANNEL_FD=${IPC_FD} "$1" -e "$2" "$3" </dev/null >&2 || exit`,
    "shift 3; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE",
    `exec "$@" ${IPC_FD}>&-`,
  ].join("\n");
  const wanted = JSON.stringify(listeners.map(({ host, port }) => ({ host, port })));
  const setting = variables.length > 0 ? ["/usr/bin/env", ...variables] : [];
  return ["/bin/sh", "-c", script, "sandbox", process.execPath, handOverScript(), wanted, ...setting, ...command];
}

/** The first process of a namespace ends only after all the others. Nobody may be there to collect it. */
async function untilEnded(pid: string | undefined): Promise<void> {
  for (const deadline = Date.now() + ENDING_MS; pid !== undefined && Date.now() < deadline; await sleep(1)) {
    const state = await readFile(`/proc/${pid}/stat`, "latin1").catch(() => "");
    if (!/^\d+ \(bwrap\) [^Z]/.test(state)) return;
  }
}

/** When a program outside replaces or removes a path, the kernel drops the mount on it. */
function endIfReplaced(identities: Map<string, string>, confined: Confined, { places, onEnd }: Job): void {
  const check = (path: string) => {
    if (!identities.has(path) || identities.get(path) === identityOf(path)) return;
    confined.child.kill("SIGKILL");
    const message = `It was stopped, because ${shortPath(path, places)} was replaced from outside its sandbox.`;
    confined.failure ??= new HostError("server_exited", message, { hint: "Try again, and it starts afresh." });
  };
  for (const folder of new Set([...identities.keys()].map((path) => dirname(path)))) {
    const inFolder = [...identities.keys()].filter((path) => dirname(path) === folder);
    const watcher = watch(folder, { persistent: false }, (_event, name) => {
      for (const path of inFolder) if (name === null || basename(path) === name) check(path);
    });
    watcher.on("error", () => confined.child.kill("SIGKILL"));
    onEnd(() => watcher.close());
  }
  for (const path of identities.keys()) check(path);
}

/** A placeholder that the user has filled in must no longer be kept from git. */
function identityOf(path: string): string {
  const stats = statsOf(path);
  return stats ? `${stats.ino} ${stats.birthtimeMs} ${stats.isFile() && isPlaceholder(stats)}` : "";
}
