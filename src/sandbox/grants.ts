// What an entry's `sandbox` grants. This is all of the sandbox that loads for a server that has none.
import { basename, dirname, isAbsolute, join } from "node:path";
import { HostError } from "../base/errors.js";
import { fingerprint, isObject } from "../base/json.js";
import { type Places, resolvePath, shortPath } from "../base/places.js";
import { asText } from "../base/words.js";
import type { ServerEntry } from "../config/model.js";
import type { SandboxSettings } from "../config/schema.js";
import { type AllowedHost, parseAllowedHost } from "./hosts.js";

export interface Grants {
  /** Absolute paths. */
  read: string[];
  write: string[];
  /** `true` is this machine's own network, with no proxy between. */
  network: true | AllowedHost[];
  /** Holds the private home, and the hosts that were refused. */
  stateFolder: string;
  /** The variables that the entry sets or asks for. Of the rest, those that name our sockets and folders are left out. */
  variables: string[];
  /** The files that its entry reads. It could otherwise link one to any file of the user's. */
  inputs: string[];
}

/** What the rest of the config means for a sandbox. It is no part of what makes two launches the same. */
export interface Neighbours {
  /** The files that we obey, which no server may change. */
  configFiles: string[];
  /** What any confined server may write, where a link may be that server's. */
  writable: string[];
}

/** The part of a launch that its sandbox needs. */
export interface ServerToConfine {
  name: string;
  program: string;
  args: string[];
  cwd: string;
  isolated: boolean;
  env: Record<string, string>;
  sandbox: Grants;
  neighbours?: Neighbours;
}

const RUNNER = /^(npx|uvx|dnx)$/;
const NAMES_NO_PACKAGE = /^(-w|-i|--(with|python|registry|prerelease|[\w-]*index[\w-]*))$/;
const CONTAINER_RUNNER = /^(docker|podman|nerdctl)(\.exe)?$/;

export function grantsOf(
  entry: ServerEntry,
  settings: SandboxSettings,
  places: Places,
  { variables = [], inputs = [] }: Partial<Pick<Grants, "variables" | "inputs">> = {},
): Grants {
  const { read = [], write = [], network = false } = settings === true ? {} : settings;
  const pathsOf = (key: string, paths: string[]) => {
    const { file, scope } = entry.originOf(["sandbox", key]);
    const base = scope === "project" && isAbsolute(file) ? dirname(file) : places.project;
    return paths.map((path) => resolvePath(path, base, places.home));
  };
  const allowed = (text: string) => {
    const host = parseAllowedHost(text);
    if (host) return host;
    throw new HostError("config", `"${text}" under "sandbox.network" is not a host.`, {
      hint: "Write it like api.github.com, *.sentry.io, localhost:5432 or public.",
    });
  };
  return {
    read: pathsOf("read", read),
    write: pathsOf("write", write),
    network: network === true || (network === false ? [] : [network].flat().map(allowed)),
    stateFolder: stateFolderOf(entry, places),
    variables,
    inputs,
  };
}

/** Of every confined entry, as far as that can be told without filling in a placeholder. */
export function writableBy(entries: ServerEntry[], places: Places): string[] {
  return entries.flatMap((entry) => {
    const write = reachOf(entry)?.write?.map((path) =>
      path.replace("{project:path}", () => places.project).replace(/^\{env:HOME\}/, "~"),
    );
    return write ? grantsOf(entry, { write }, places).write : [];
  });
}

/** An entry of this name in another file or project, or for another package, gets a home of its own. */
function stateFolderOf({ name, origin, fields }: ServerEntry, { data, project }: Places): string {
  const isEverywhere = isAbsolute(origin.file) && (origin.scope === "user" || origin.scope === "managed");
  const [program = "", ...args] = [fields.command].flat().map(asText);
  const first = args.find((word, at) => !word.startsWith("-") && !NAMES_NO_PACKAGE.test(args[at - 1] ?? ""));
  const runs = [basename(program), RUNNER.test(basename(program)) && first?.replace(/(?<=.)(@|[=<>~]=).*/, "")];
  return join(data, "sandboxes", fingerprint([name, origin.file, isEverywhere ? undefined : project, runs]));
}

export function runsContainer(command: unknown): boolean {
  return Array.isArray(command) && CONTAINER_RUNNER.test(basename(asText(command[0])));
}

/** What a local server may reach, as its entry has it. */
export interface Reach {
  kind: "sandbox" | "container" | "unconfined";
  read?: string[];
  write?: string[];
  network?: boolean | string[];
}

export function reachOf({ type, fields }: Pick<ServerEntry, "type" | "fields">): Reach | undefined {
  const { sandbox, command } = fields;
  if (type === "remote") return undefined;
  if (!sandbox) return { kind: runsContainer(command) ? "container" : "unconfined" };
  const { read = [], write = [], network = false } = isObject(sandbox) ? sandbox : {};
  const texts = (list: unknown) => [list].flat().map(asText);
  return {
    kind: "sandbox",
    read: texts(read),
    write: texts(write),
    network: typeof network === "boolean" ? network : texts(network),
  };
}

/** As they are, with placeholders filled in. */
export function describeGrants({ read, write, network }: Grants, places: Places): string {
  const shown = (paths: string[]) => paths.map((path) => shortPath(path, places));
  const hosts = network === true || network.map(({ written }) => written);
  return describeReach({ kind: "sandbox", read: shown(read), write: shown(write), network: hosts });
}

export function describeReach({ kind, read = [], write = [], network = false }: Reach): string {
  if (kind === "container") return "Left to its container";
  if (kind === "unconfined") return "Not confined: it can reach all that you can";
  const hosts = [network || []].flat().map((host) => (host === "public" ? "public addresses" : host));
  const parts = [
    ...(read.length > 0 ? [`reads ${read.join(", ")}`] : []),
    ...(write.length > 0 ? [`writes ${write.join(", ")}`] : []),
    ...(read.length + write.length === 0 ? ["no files"] : []),
    network === true ? "the whole network" : hosts.length > 0 ? `reaches ${hosts.join(", ")}` : "no network",
  ];
  return `Confined: ${parts.join("; ")}`;
}
