// Which paths a confined process may read and write. Each system's sandbox is built from this.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { HostError } from "../base/errors.js";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "../base/files.js";
import { holds, type Places, shortPath } from "../base/places.js";
import { remembered } from "../base/remembered.js";
import type { Neighbours } from "./grants.js";
import { type Guard, guardsFor, ownPaths } from "./guarded.js";
import { followPath, type Link, parentsOf, statsOf } from "./paths.js";
import { SYSTEM_PATHS } from "./programs.js";

export type Access = "read" | "write" | "hidden";

export interface Wanted {
  read: string[];
  write: string[];
  /** Read-only, even inside a folder that is granted for writing. */
  programs: string[];
  /** Our own files that it needs, such as its package. They need no checks. */
  ours: [path: string, access: Access][];
  neighbours?: Neighbours;
}

export class Layout {
  /** By real path. The deepest that holds a path decides. */
  readonly access = new Map<string, Access>();
  readonly links: Link[] = [];
  /** The guarded paths inside a writable folder, by real path. One that is absent is its first missing folder. */
  readonly guards: Guard[] = [];
  /** Guarded links in a writable folder, which the server could point elsewhere. */
  readonly guardedLinks: string[] = [];
  /** The real paths of the grants. */
  readonly granted: string[];

  constructor(
    wanted: Wanted,
    private readonly places: Places,
  ) {
    const own = ownPaths(places).map((path) => followPath(path));
    const checked = (path: string) =>
      this.checkedGrant(
        path,
        [...wanted.write, ...(wanted.neighbours?.writable ?? [])],
        own.map(({ real }) => real),
      );
    const [read, write] = [wanted.read.map(checked), wanted.write.map(checked)];
    if (write.includes("/"))
      throw refusal("A sandbox cannot grant all of / for writing.", 'Name a folder, or set "sandbox": false.');
    for (const path of write) if (!existsSync(path)) create(path);
    this.granted = [...read, ...write].filter((path) => existsSync(path));
    for (const path of [...SYSTEM_PATHS, ...wanted.read]) this.expose(path);
    for (const path of wanted.write) this.expose(path, "write");
    for (const path of wanted.programs) this.expose(path);

    const guards = write.length > 0 ? guardsFor(write, places, wanted.neighbours?.configFiles ?? []) : [];
    const lookUp = remembered(statsOf);
    const followed = guards
      .map((guard) => ({ ...guard, ...followPath(guard.path, lookUp) }))
      .filter(({ real, links }) => links.length > 0 || write.some((grant) => holds(grant, real) || holds(real, grant)));
    for (const guard of followed.sort((one, other) => one.real.length - other.real.length)) this.guard(guard);
    for (const { real, links } of own) this.hide(real, links);
    for (const [path, access] of wanted.ours) this.access.set(followPath(path).real, access);
  }

  accessOf(real: string): Access | undefined {
    for (const path of [real, ...parentsOf(real)]) if (this.access.has(path)) return this.access.get(path);
    return undefined;
  }

  private expose(path: string, access: Access = "read"): void {
    const { real, links } = followPath(path);
    const stats = statsOf(real);
    if (!stats) return;
    this.links.push(...links);
    const isKept =
      access === "read" && (this.accessOf(real) === "read" || (this.access.has(real) && stats.isDirectory()));
    if (!isKept) this.access.set(real, access);
  }

  private guard({ real, links, placeholder }: Guard & ReturnType<typeof followPath>): void {
    for (const { path } of links) if (this.accessOf(dirname(path)) === "write") this.guardedLinks.push(path);
    for (const [path, access] of this.access)
      if (access === "write" && path !== real && holds(real, path)) this.access.delete(path) && this.expose(path);
    if (this.accessOf(real) !== "write") return;
    const present = [real, ...parentsOf(real)].find((path) => statsOf(path)) ?? "/";
    const isAbsent = present !== real && statsOf(present)?.isDirectory();
    if (isAbsent && !placeholder) return;
    const path = isAbsent ? join(present, real.slice(present.length).split("/").find(Boolean) ?? "") : present;
    this.access.set(path, "read");
    this.guards.push({ path, placeholder: path === real ? placeholder : isAbsent ? "folder" : undefined });
  }

  private hide(real: string, links: Link[]): void {
    for (const { path } of links) if (this.accessOf(dirname(path)) === "write") this.guardedLinks.push(path);
    for (const path of this.access.keys()) if (holds(real, path) && path !== real) this.access.delete(path);
    if (this.accessOf(real) === undefined) return;
    // One that is made later must be hidden too, and only what exists can be.
    mkdirSync(extname(real) ? dirname(real) : real, { recursive: true, mode: PRIVATE_FOLDER });
    this.access.set(existsSync(real) ? real : dirname(real), "hidden");
  }

  /** Its real path. A link that a repository or a confined server could have made must not lead out. */
  private checkedGrant(path: string, writable: string[], own: string[]): string {
    const { real, links } = followPath(path);
    const { places } = this;
    const shown = shortPath(path, places);
    const untrusted = [
      ...(holds(places.project, places.home) ? [] : [places.project]),
      ...writable.filter((other) => other !== path).map((other) => followPath(other).real),
    ];
    if (untrusted.some((folder) => links.some((link) => holds(folder, dirname(link.path))) && !holds(folder, real)))
      throw refusal(
        `The sandbox's grant of ${shown} follows a link to ${real}.`,
        "If you mean that, grant that path itself.",
      );
    if (own.some((folder) => holds(folder, real)))
      throw refusal(`No sandbox is granted ${shown}, which holds mcpmoor's own settings or secrets.`);
    if (["/proc", "/dev"].some((folder) => holds(folder, real)) || statsOf(real)?.isSocket())
      throw refusal(`No sandbox is granted ${shown}, since a socket, device or process is a way out of it.`);
    return real;
  }
}

/** A name with an ending, such as notes.db, is taken for a file's. */
function create(path: string): void {
  const isFile = /^\.[a-z]/i.test(extname(path));
  mkdirSync(isFile ? dirname(path) : path, { recursive: true });
  if (isFile) writeFileSync(path, "", { flag: "a", mode: PRIVATE_FILE });
}

function refusal(message: string, hint = 'Remove it from "sandbox".'): HostError {
  return new HostError("config", message, { hint });
}
