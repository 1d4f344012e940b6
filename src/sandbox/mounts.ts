// A layout as bubblewrap's mounts.
import { lstatSync, mkdirSync, readFileSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { PRIVATE_FOLDER } from "../base/files.js";
import { fingerprint } from "../base/json.js";
import { isPlaceholder } from "../base/placeholder-files.js";
import { holds, type Places } from "../base/places.js";
import type { Layout } from "./layout.js";
import { childrenOf, followPath, parentsOf, statsOf } from "./paths.js";

/** `empty` is a read-only folder that only holds other mounts. `scratch` is writable, and is forgotten. */
type Mount = { kind: "read" | "write" | "hidden" | "empty" | "scratch" } | { kind: "private"; source: string };

export interface Mounts {
  options: string[];
  /** If one of these is replaced from outside, its mount is lost. */
  watched: string[];
  /** The grants hold folders in which other programs make their sockets. */
  exposesSockets: boolean;
  /** A writable folder has a mount inside it. */
  hasGuards: boolean;
  /** Its private temporary folder. */
  temporary: string;
}

/** Each is a mount of its own, so that a grant can lie inside it and the server still cannot move it. */
const IN_HOME = [".config", ".cache", ".local", ".local/share"];
const SOCKET_FOLDERS = [".docker", ".colima", ".orbstack", ".rd", ".lima", ".gnupg", ".ssh", ".1password"];

/** `files` are more files to show, by their path inside. */
export function mountsOf(
  layout: Layout,
  places: Places,
  homeFolder: string,
  cwd: string,
  files: Record<string, string>,
): Mounts {
  const mounts = new Map<string, Mount>([...layout.access].map(([path, kind]) => [path, { kind }]));
  const holderOf = (path: string) => parentsOf(path).find((parent) => mounts.has(parent));
  const kindAround = (path: string) => mounts.get(holderOf(path) ?? "")?.kind;
  const isShown = (path: string) => ["read", "write"].includes(mounts.get(path)?.kind ?? kindAround(path) ?? "");
  const { home } = places;

  if (!isShown(home) && home !== "/") {
    mounts.set(home, { kind: "private", source: join(homeFolder, "home") });
    for (const name of IN_HOME.filter((name) => !isShown(join(home, name))))
      mounts.set(join(home, name), { kind: "private", source: join(homeFolder, name.slice(1).replace("/", "-")) });
  }
  const temporary = mounts.has("/tmp") ? "/run/mcpmoor/tmp" : "/tmp";
  mounts.set(temporary, { kind: "scratch" });
  for (const path of ["/run", "/sys"]) if (!mounts.has(path) && isShown(path)) mounts.set(path, { kind: "hidden" });
  for (const socket of layout.granted.length > 0 ? boundSockets() : [])
    if (isShown(socket) && statsOf(socket)?.isSocket()) mounts.set(socket, { kind: "hidden" });

  // A link cannot be mounted on, and Claude Code replaces its file all the time. Their folders take no new names.
  const claude = statsOf(join(home, ".claude.json"));
  const frozen = [
    ...layout.guardedLinks.map((link) => dirname(link)),
    ...(claude && !isPlaceholder(claude) ? [home] : []),
  ];
  for (const folder of new Set(frozen.filter((folder) => layout.accessOf(folder) === "write"))) {
    mounts.set(folder, { kind: "read" });
    for (const child of childrenOf(folder).filter((child) => child.isFile() || child.isDirectory()))
      if (!mounts.has(join(folder, child.name))) mounts.set(join(folder, child.name), { kind: "write" });
  }

  const watched = [...mounts].flatMap(([path, { kind }]) =>
    kindAround(path) === "write" || (kind === "write" && isFile(path) && layout.granted.includes(path)) ? path : [],
  );
  // A mount cannot be renamed, but a plain folder above it can, and another then takes its place.
  for (const path of [...mounts.keys()].filter((path) => kindAround(path) === "write")) {
    const top = holderOf(path) ?? "/";
    for (const parent of parentsOf(path).filter((parent) => parent.length > top.length)) {
      mounts.set(parent, { kind: "write" });
      watched.push(parent);
    }
  }

  const links = new Map(layout.links.filter(({ path }) => !isShown(path)).map(({ path, target }) => [path, target]));
  // A program saves a file by way of another beside it, and a database keeps its journal there.
  for (const folder of layout.granted
    .filter((path) => isFile(path) && mounts.get(path)?.kind === "write")
    .map((path) => dirname(path)))
    if (folder !== "/" && !isShown(folder) && !mounts.has(folder))
      mounts.set(folder, { kind: "private", source: join(homeFolder, `beside-${fingerprint(folder)}`) });
  if (cwd !== "/" && !mounts.has(cwd) && !isShown(cwd)) mounts.set(cwd, { kind: "empty" });
  const isPrivate = (path: string) => ["private", "scratch"].includes(kindAround(path) ?? "");
  for (const path of [...mounts.keys(), ...links.keys()].sort((one, other) => one.length - other.length)) {
    // A write beside a grant must fail, and not seem to succeed in the private home.
    const first = parentsOf(path).findLast((parent) => parent.length > (holderOf(path) ?? "").length);
    if (isPrivate(path) && first) mounts.set(first, { kind: "empty" });
  }

  const ordered = [...mounts].sort(([one], [other]) => one.length - other.length);
  const inHome = (path: string) => {
    const holder = mounts.get(dirname(path));
    return holder?.kind === "private" ? join(holder.source, relative(dirname(path), path)) : undefined;
  };
  for (const [, mount] of ordered)
    if (mount.kind === "private") mkdirSync(mount.source, { recursive: true, mode: PRIVATE_FOLDER });
  // bubblewrap would follow a link that the server has left where a mount goes.
  for (const [path] of ordered) removeLink(inHome(path));
  const linking = [...links].flatMap(([path, target]) => {
    const lasting = inHome(path);
    if (lasting) keepLink(lasting, target);
    return lasting || path in files ? [] : ["--symlink", target, path];
  });
  const isSealed = ([path, { kind }]: [string, Mount]) => kind === "empty" || (kind === "hidden" && !isFile(path));
  const options = [
    ...ordered.flatMap(([path, mount]) => optionsFor(path, mount)),
    ...linking,
    ...Object.entries(files).flatMap(([path, source]) => [
      "--ro-bind",
      source,
      isShown(path) ? followPath(path).real : path,
    ]),
    ...["--proc", "/proc", "--dev", "/dev"],
    // Root may set the kernel's parameters without any capability.
    ...(process.getuid?.() === 0 ? ["--remount-ro", "/proc"] : []),
    ...ordered.filter(isSealed).flatMap(([path]) => ["--remount-ro", path]),
    ...(mounts.has("/") ? [] : ["--remount-ro", "/"]),
  ];
  const { env } = places;
  const shared = [home, "/tmp", "/var/tmp", tmpdir(), env.TMPDIR ?? "/tmp"].map((path) => followPath(path).real);
  const ofSockets = ["/run", env.XDG_RUNTIME_DIR ?? "/run", ...SOCKET_FOLDERS.map((name) => join(home, name))].map(
    (path) => followPath(path).real,
  );
  const exposesSockets = layout.granted.some(
    (grant) =>
      !isFile(grant) &&
      ([...shared, ...ofSockets].some((folder) => holds(grant, folder)) ||
        ofSockets.some((folder) => holds(folder, grant))),
  );
  const hasGuards = ordered.some(([path]) => kindAround(path) === "write");
  return { options, watched, exposesSockets, hasGuards, temporary };
}

function optionsFor(path: string, mount: Mount): string[] {
  switch (mount.kind) {
    case "read":
      return ["--ro-bind", path, path];
    case "write":
      return ["--bind", path, path];
    case "private":
      return ["--bind", mount.source, path];
    case "hidden":
      return isFile(path) ? ["--ro-bind", "/dev/null", path] : ["--tmpfs", path];
    default:
      return ["--tmpfs", path];
  }
}

function isFile(path: string): boolean {
  return statsOf(path)?.isDirectory() === false;
}

/** A read-only mount does not stop a connection to a socket. */
function boundSockets(): string[] {
  const table = readFileSync("/proc/net/unix", "utf8");
  return [...new Set(Array.from(table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm), ([, path = ""]) => path))].map(
    (path) => followPath(path).real,
  );
}

function removeLink(path: string | undefined): void {
  if (path !== undefined && statsOf(path)?.isSymbolicLink()) unlinkSync(path);
}

function keepLink(path: string, target: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(path) !== target) unlinkSync(path);
  if (!statsOf(path)) symlinkSync(target, path);
}
