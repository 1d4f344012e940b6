import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { writeAtomic } from "../base/files.js";
import type { Places } from "../base/places.js";
import { ADDRESS_VERSION, addressFile, groupsFile, readAddress } from "../connect/daemon/address.js";
import type { DaemonRole } from "../connect/daemon/messages.js";

/** A socket's whole path must fit in 104 bytes. */
const LONGEST_PARENT = 70;

/** One role's socket, in a private folder, and the address file that leads to it. */
export class RoleListener {
  readonly clients = new Set<Socket>();
  private readonly server = createServer();
  private readonly path: string;

  private constructor(
    private readonly places: Places,
    private readonly role: DaemonRole,
    private readonly folder: string,
  ) {
    const isWindows = process.platform === "win32";
    this.path = isWindows ? `\\\\.\\pipe\\${basename(folder)}-${crypto.randomUUID()}` : join(folder, "socket");
  }

  static async create(places: Places, role: DaemonRole): Promise<RoleListener> {
    const parent = [places.env.XDG_RUNTIME_DIR, tmpdir()].find(
      (path) => path && Buffer.byteLength(path) <= LONGEST_PARENT,
    );
    return new RoleListener(places, role, await mkdtemp(join(parent ?? "/tmp", "mcpmoor-")));
  }

  /** The project's address still names it. */
  get isCurrent(): boolean {
    return readAddress(this.places, this.role)?.socket === this.path;
  }

  async listen(onClient: (socket: Socket) => void): Promise<void> {
    this.server.on("connection", (socket) => {
      this.clients.add(socket);
      socket.on("close", () => this.clients.delete(socket));
      onClient(socket);
    });
    await once(this.server.listen(this.path), "listening");
    const address = { version: ADDRESS_VERSION, project: this.places.project, socket: this.path, pid: process.pid };
    await writeAtomic(addressFile(this.places, this.role), JSON.stringify(address), { isPrivate: true });
  }

  /** For the next daemon to wait for, if this one is killed. */
  recordGroups(pids: number[]): void {
    try {
      if (process.platform !== "win32") writeFileSync(groupsFile(this.path), pids.join(" "));
    } catch {
      // It then starts its servers without that wait.
    }
  }

  /** Takes no more clients, and lets the present ones go once `windUp` has settled. */
  async close(windUp: () => Promise<void>): Promise<void> {
    try {
      // At once, so that no successor's address can have been written in between.
      if (this.isCurrent) rmSync(addressFile(this.places, this.role), { force: true });
    } finally {
      this.server.close();
      await windUp();
      await rm(this.folder, { recursive: true, force: true });
      for (const client of this.clients) client.destroy();
    }
  }
}
