import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { writeAtomic } from "../base/files.js";
import type { Places } from "../base/places.js";
import { buildId } from "../base/version.js";
import type { Excerpts } from "../config/excerpt.js";
import { Pool } from "../pool/pool.js";
import { ADDRESS_VERSION, addressFile, readAddress } from "./address.js";
import type { DaemonRequest } from "./client.js";
import { type DaemonInfo, JsonSocket } from "./json-socket.js";
import { UnusedServerSweeper } from "./unused-servers.js";

/** All that outlasts a command. */
export interface DaemonState {
  pool: Pool;
  sweeper: UnusedServerSweeper;
  excerpts: Excerpts;
}

export interface DaemonOptions<Command, Incoming, Outgoing> {
  places: Places;
  idleSeconds: number;
  signal: AbortSignal;
  onListening(): void;
  /** Runs one client's command with the shared connections. */
  serve(command: Command, channel: JsonSocket<Incoming, Outgoing>, shared: DaemonState): Promise<void>;
}

const SWEEP_MS = 2000;
/** A socket's whole path must fit in 104 bytes. */
const LONGEST_PARENT = 70;

/** Serves until it is stopped, goes idle, or finds that the project's address no longer names it. */
export async function runDaemon<Command, Incoming, Outgoing>(
  options: DaemonOptions<Command, Incoming, Outgoing>,
): Promise<void> {
  const { places, idleSeconds, signal } = options;
  const pool = new Pool({ isLongLived: true, isTapped: true });
  const sweeper = new UnusedServerSweeper(pool, idleSeconds * 1000);
  const excerpts: Excerpts = new Map();
  const ending = new AbortController();
  const clients = new Set<Socket>();
  const end = () => ending.abort();
  const idle = setTimeout(() => (clients.size > 0 ? idle.refresh() : end()), idleSeconds * 1000);
  signal.addEventListener("abort", end);

  const server = createServer(async (socket) => {
    clients.add(socket);
    socket.on("close", () => clients.delete(socket));
    const channel = new JsonSocket<DaemonRequest<Command>, DaemonInfo>(socket);
    const servers = [...new Set(pool.links.filter((link) => link.isOpen).map((link) => link.launch.name))];
    channel.send({ build: buildId(), pid: process.pid, idleSeconds, servers });
    const request = await channel.next();
    if (request && "stop" in request) return end();
    if (request) {
      await options
        .serve(request.command, channel as JsonSocket<never, unknown> as JsonSocket<Incoming, Outgoing>, {
          pool,
          sweeper,
          excerpts,
        })
        .catch(() => {});
      idle.refresh();
    }
    socket.end();
  });

  const parent = [places.env.XDG_RUNTIME_DIR, tmpdir()].find(
    (path) => path && Buffer.byteLength(path) <= LONGEST_PARENT,
  );
  const folder = await mkdtemp(join(parent ?? "/tmp", "mcpmoor-"));
  const socket =
    process.platform === "win32" ? `\\\\.\\pipe\\${basename(folder)}-${crypto.randomUUID()}` : join(folder, "socket");
  const isCurrent = () => readAddress(places)?.socket === socket;
  const sweeps = setInterval(() => (!isCurrent() ? end() : clients.size === 0 && sweeper.sweep()), SWEEP_MS);
  try {
    await once(server.listen(socket), "listening");
    const address = { version: ADDRESS_VERSION, project: places.project, socket, pid: process.pid };
    await writeAtomic(addressFile(places), JSON.stringify(address), { isPrivate: true });
    options.onListening();
    if (!ending.signal.aborted) await once(ending.signal, "abort");
  } finally {
    clearTimeout(idle);
    clearInterval(sweeps);
    server.close();
    if (isCurrent()) await rm(addressFile(places), { force: true });
    await pool.close();
    await rm(folder, { recursive: true, force: true });
    for (const client of clients) client.destroy();
  }
}
