// One process to confine, in terms that every system's sandbox shares.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { HostError } from "../base/errors.js";
import { PRIVATE_FOLDER } from "../base/files.js";
import { fingerprint } from "../base/json.js";
import type { Places } from "../base/places.js";
import type { Grants } from "./grants.js";
import type { Layout } from "./layout.js";
import { PRELOAD_VARIABLE, type PreloadSettings, preloadScript } from "./node-preload.js";
import { statsOf } from "./paths.js";
import type { SandboxProxy } from "./proxy.js";

export interface Job {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  layout: Layout;
  network: Grants["network"];
  /** Holds its private home. */
  homeFolder: string;
  /** Gets its refusals. */
  stateFolder: string;
  places: Places;
  /** Takes what must be undone when the process has ended, or could not be started. */
  onEnd(cleanUp: () => unknown): void;
}

export interface Confined {
  child: ChildProcessWithoutNullStreams;
  /** Set when we have ended it ourselves. */
  failure?: HostError;
}

/** A longer path does not fit in a socket's address. */
const LONGEST_SOCKET_PARENT = 80;

export async function proxyOf({ network, stateFolder, places, onEnd }: Job): Promise<SandboxProxy> {
  const { SandboxProxy } = await import("./proxy.js");
  const proxy = new SandboxProxy(network === true ? [] : network, stateFolder, places.env);
  onEnd(() => proxy.close());
  return proxy;
}

/** With the network off, a Node.js server asks here, so that we can name what it wanted. The proxy loads only then. */
export async function refusingSocket(job: Job): Promise<string> {
  const own = join(job.places.data, "sandboxes");
  mkdirSync(own, { recursive: true, mode: PRIVATE_FOLDER });
  const parent = [own, tmpdir()].find((path) => Buffer.byteLength(path) <= LONGEST_SOCKET_PARENT) ?? "/tmp";
  const folder = await mkdtemp(join(parent, "net-"));
  let proxy: Promise<SandboxProxy> | undefined;
  const listener = createServer({ allowHalfOpen: true }, async (client) => {
    client.on("error", () => {});
    proxy ??= proxyOf(job);
    (await proxy).accept(client);
  });
  job.onEnd(() => rm(folder, { recursive: true, force: true }));
  job.onEnd(() => listener.close());
  const path = join(folder, "socket");
  await new Promise<void>((resolve, reject) => listener.on("error", reject).listen(path, resolve).unref());
  return path;
}

/** A file of ours that the sandbox is shown. Its name follows from its text, so it never changes under a reader. */
export function sharedFile({ data }: Places, ending: string, text: string): string {
  const folder = join(data, "sandboxes", "files");
  const path = join(folder, fingerprint(text) + ending);
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
  writeFileSync(`${path}.${process.pid}`, text);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}

export function preloadFile(places: Places): string {
  return sharedFile(places, ".cjs", preloadScript());
}

/** The job's variables, with those that lead programs to the proxy. `preload` is that file's path inside. */
export function environmentOf({ env, layout, network }: Job, preload: string, route: Omit<PreloadSettings, "files">) {
  const files = layout.granted.filter((path) => layout.accessOf(path) === "write" && statsOf(path)?.isFile());
  const proxy = route.port === undefined ? undefined : `http://127.0.0.1:${route.port}`;
  const all: Record<string, string | undefined> = {
    ...env,
    NODE_OPTIONS: `--require ${JSON.stringify(preload)} ${env.NODE_OPTIONS ?? ""}`.trim(),
    [PRELOAD_VARIABLE]: JSON.stringify({ ...route, files }),
  };
  if (network !== true) {
    for (const name of Object.keys(all))
      if (/^((https?|all|no)_proxy|NODE_USE_ENV_PROXY)$/i.test(name)) delete all[name];
    Object.assign(all, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, http_proxy: proxy, https_proxy: proxy });
  }
  return Object.entries(all).filter((variable): variable is [string, string] => variable[1] !== undefined);
}
