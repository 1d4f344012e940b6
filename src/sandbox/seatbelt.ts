// The sandbox on macOS. It has no mounts, so the private home is a folder that HOME names.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { PRIVATE_FOLDER } from "../base/files.js";
import { sandboxProgram } from "./available.js";
import { isLocalhost } from "./hosts.js";
import { type Confined, environmentOf, type Job, preloadFile, proxyOf, refusingSocket } from "./job.js";
import type { Layout } from "./layout.js";
import { followPath, parentsOf, statsOf } from "./paths.js";

const SYSTEM = [
  ...["/System", "/Library/Apple", "/Library/Frameworks", "/Library/Developer/CommandLineTools", "/Library/Java"],
  ...["/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select", "/private/etc/hosts"],
];
/** Enough to look up a user, log, and verify a certificate. The keychain, the clipboard and other apps are not here. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.logger",
  "com.apple.system.notification_center",
  "com.apple.logd",
  "com.apple.trustd.agent",
];
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow signal process-info* (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm-read* user-preference-read)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (subpath "/dev/fd"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero"))`;

export async function startInSeatbelt(job: Job): Promise<Confined> {
  const { places, layout, network, command, cwd } = job;
  const program = sandboxProgram(places);
  const home = join(job.homeFolder, "home");
  mkdirSync(home, { recursive: true, mode: PRIVATE_FOLDER });
  const temporary = await mkdtemp(join(job.homeFolder, "tmp-"));
  job.onEnd(() => rm(temporary, { recursive: true, force: true }));
  const preload = preloadFile(places);
  for (const path of SYSTEM) layout.access.set(path, "read");
  layout.access.set(followPath(preload).real, "read");
  for (const path of [home, temporary]) layout.access.set(followPath(path).real, "write");

  const route =
    network === true
      ? {}
      : network.length === 0
        ? { socket: followPath(await refusingSocket(job)).real }
        : { port: await proxyPort(job) };
  const env = { ...Object.fromEntries(environmentOf(job, preload, route)), HOME: home, TMPDIR: temporary };
  const child = spawn(
    program,
    ["-p", seatbeltProfile(layout, network, { ...route, temporary: followPath(temporary).real }, cwd), ...command],
    {
      cwd,
      env,
      detached: true,
    },
  );
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  return { child };
}

/** The last rule that matches decides, so the deepest path comes last. */
export function seatbeltProfile(
  layout: Layout,
  network: Job["network"],
  route: { port?: number; socket?: string; temporary?: string },
  cwd: string,
): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const literals = (paths: string[]) => [...new Set(paths)].map((path) => `(literal ${quoted(path)})`).join(" ");
  const paths = [...layout.access].sort(([one], [other]) => one.length - other.length);
  const onTheWay = [cwd, ...paths.map(([path]) => path), ...layout.links.map(({ path }) => path)].flatMap((path) => [
    path,
    ...parentsOf(path),
  ]);
  // A folder that is renamed would take a guarded path with it, and a grant could be replaced by a link.
  const fixed = [
    ...layout.guardedLinks,
    ...paths.flatMap(([path, access]) => [path, ...(access === "write" ? [] : parentsOf(path))]),
  ];
  const ports =
    network === true
      ? []
      : network.flatMap(({ host, ports }) => (!isLocalhost(host) ? [] : ports === "any" ? ["*"] : ports.map(String)));
  return [
    BASE,
    `(allow mach-lookup ${SERVICES.map((name) => `(global-name ${quoted(name)})`).join(" ")})`,
    ...paths.flatMap(([path, access]) => [
      `(${access === "hidden" ? "deny" : "allow"} file-read* (subpath ${quoted(path)}))`,
      `(${access === "write" ? "allow" : "deny"} file-write* file-link (subpath ${quoted(path)}))`,
    ]),
    ...layout.granted
      .filter((path) => layout.accessOf(path) === "write" && statsOf(path)?.isFile())
      .map((path) => `(allow file-read* file-write* (prefix ${quoted(`${path}.`)}))`),
    `(allow file-read-metadata ${literals(onTheWay)})`,
    `(deny file-write-unlink ${literals(fixed)})`,
    ...(network === true
      ? [
          '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
          '(allow network-bind network-inbound (local ip "*:*"))',
        ]
      : ['(allow network-bind network-inbound (local ip "localhost:*"))']),
    ...(route.temporary
      ? [`(allow network-bind network-inbound network-outbound (subpath ${quoted(route.temporary)}))`]
      : []),
    ...[...ports, ...(route.port ? [route.port] : [])].map(
      (port) => `(allow network-outbound (remote ip "localhost:${port}"))`,
    ),
    ...(route.socket ? [`(allow network-outbound (literal ${quoted(route.socket)}))`] : []),
  ].join("\n");
}

async function proxyPort(job: Job): Promise<number> {
  const listener = createServer();
  (await proxyOf(job)).serve(listener);
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return (listener.address() as AddressInfo).port;
}
