// The files that a command needs in order to run: its program, that program's installation, and its package.

import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { holds } from "../base/places.js";
import { findProgram, followPath, isRunnable, parentsOf, statsOf } from "./paths.js";

/** The system's programs and libraries, and what they read of its settings. None of these holds a secret. */
export const SYSTEM_PATHS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system"],
  ...[
    "alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf os-release localtime timezone",
    "services protocols mime.types fonts ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies",
    "pki/tls/certs pki/tls/cert.pem pki/ca-trust chromium chromium.d",
  ]
    .flatMap((line) => line.split(" "))
    .map((name) => `/etc/${name}`),
];

const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
const OF_HOMEBREW = ["Cellar", "opt", "bin", "lib", "share", "etc/ca-certificates", "etc/openssl@3"];
const INTERPRETER = /^(node|nodejs|bun|deno|tsx|python[\d.]*|ruby|perl|php|java|dotnet|(ba|da|z)?sh)$/;
const SCRIPT = /\.([cm]?[jt]s|py|rb|pl|php|jar|dll|sh)$/;
const MANIFESTS = ["package.json", "pyproject.toml"];

export interface SearchSettings {
  searchPath: string;
  cwd: string;
  /** The user's own folders. A package that is one of them, or holds one, is not given whole. */
  personal: string[];
}

/** A server may have made any link here, so what a link leads to counts only if it is of the kind that was meant. */
export function pathsOfCommand(program: string, args: string[], settings: SearchSettings): string[] {
  const script = INTERPRETER.test(basename(program))
    ? args.map((word) => resolve(settings.cwd, word)).find((path) => SCRIPT.test(followPath(path).real) && isFile(path))
    : undefined;
  return [
    ...pathsOfProgram(program, settings),
    ...(script ? [script, ...packageOf(followPath(script).real, settings)] : []),
  ];
}

export function pathsOfProgram(program: string, settings: SearchSettings, depth = 0): string[] {
  if (!isRunnable(program) || depth > 3) return [];
  const { real, links } = followPath(program);
  const spellings = new Set([
    join(followPath(dirname(program)).real, basename(program)),
    ...links.map(({ path }) => path),
    real,
  ]);
  const [first = "", second] = interpreterOf(real);
  const interpreter = basename(first) === "env" ? findProgram(second ?? "", settings.searchPath, settings.cwd) : first;
  return [
    program,
    ...[...spellings].filter(isRunnable).flatMap(installationOf),
    ...(first && depth === 0 ? packageOf(real, settings) : []),
    ...(interpreter ? pathsOfProgram(interpreter, settings, depth + 1) : []),
  ];
}

function installationOf(program: string): string[] {
  const folder = dirname(program);
  const prefix = dirname(folder);
  const cellar = parentsOf(program).find((parent) => basename(parent) === "Cellar");
  if (cellar) return within(dirname(cellar), OF_HOMEBREW);
  // The shims of pyenv, asdf, mise and Volta choose among the versions that are kept beside them.
  if (basename(folder) === "shims")
    return within(prefix, ["shims", "versions", "installs", "plugins", "version", ...BESIDE_BIN, "bin", "pyenv.d"]);
  if (basename(prefix) === ".volta") return [prefix];
  const jvm = /^\/usr\/lib\/jvm\/(java-\d+-openjdk)/.exec(program)?.[1];
  if (jvm) return [`/etc/${jvm}`];
  if (basename(folder) !== "bin") return [];
  const isWhole = ["conda-meta", "release"].some((mark) => existsSync(join(prefix, mark)));
  return within(prefix, ["bin", ...BESIDE_BIN, ...(isWhole ? ["share", "ssl", "conf"] : [])]);
}

function packageOf(script: string, { personal }: SearchSettings): string[] {
  const parents = parentsOf(script);
  const installed = parents.findLast((parent) => ["node_modules", "site-packages"].includes(basename(parent)));
  if (installed) return [installed];
  const isPersonal = (folder: string) => personal.some((own) => holds(folder, own));
  const root = parents.find((parent) => MANIFESTS.some((name) => existsSync(join(parent, name))));
  const own = root === undefined ? [] : isPersonal(root) ? [dirname(script)].filter((one) => !isPersonal(one)) : [root];
  return [
    ...own,
    ...(root ? within(root, MANIFESTS) : []),
    ...parents.flatMap((parent) => within(parent, ["node_modules"])),
  ];
}

/** Those of the names that exist in the folder, and lead nowhere else. */
function within(folder: string, names: string[]): string[] {
  return names
    .map((name) => join(folder, name))
    .filter((path) => {
      const stats = statsOf(path);
      if (!stats?.isSymbolicLink()) return stats !== undefined;
      const { real } = followPath(path);
      return (
        names.some((name) => real === join(folder, name)) ||
        (basename(path) === "node_modules" && basename(real) === "node_modules")
      );
    });
}

function isFile(path: string): boolean {
  return statsOf(followPath(path).real)?.isFile() === true;
}

/** The words of a script's `#!` line, without options. */
function interpreterOf(file: string): string[] {
  try {
    const start = Buffer.alloc(256);
    const descriptor = openSync(file, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
    const line = /^#!\s*(\/[^\n\0]*)/.exec(start.toString())?.[1] ?? "";
    return line.split(/\s+/).filter((word) => word !== "" && !word.startsWith("-"));
  } catch {
    return [];
  }
}
