// How npm and uv put a package into a folder of ours.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { HostError } from "../base/errors.js";
import { readConfigText } from "../base/files.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import type { Env, Places } from "../base/places.js";
import { childrenOf, findProgram, followPath, isRunnable, parentsOf, statsOf } from "./paths.js";
import { pathsOfCommand, pathsOfProgram, type SearchSettings } from "./programs.js";
import { type RunnerCommand, valuesOf } from "./runners.js";

export interface InstallStep {
  command: string[];
  env: Record<string, string>;
  /** Settings files that it may read. */
  files: string[];
  /** It builds an optional dependency, which the package can do without. */
  mayFail?: boolean;
}

export interface Installer {
  /** Two commands share a download when this is equal. */
  identity: unknown;
  /** The installer's own files, and those that the package needs to run. */
  tools: string[];
  runtime: string[];
  /** The hosts of the registries that the user has chosen, which need not be public. */
  registries: string[];
  steps(folder: string): Iterable<InstallStep>;
  programIn(folder: string): string;
  /** What the package's arguments need, as the script of `npx tsx server.ts`. */
  neededBy(args: string[]): string[];
}

/** A warning would be taken for the cause of a failure. */
const QUIET_NODE = { NODE_NO_WARNINGS: "1" };
const CREDENTIALS = /\/\/[^\s/@]+@/;

/** npx prefers a program that the project has installed, and must not fetch a stranger's package of that name. */
export function localProgram({ runner, options, target }: RunnerCommand, cwd: string): string | undefined {
  if (runner !== "npx" || options.length > 0 || !/^(@[\w.-]+\/)?\w[\w.-]*$/.test(target)) return undefined;
  const modules = [cwd, ...parentsOf(cwd)].map((folder) => join(folder, "node_modules"));
  return modules
    .map((folder) => join(folder, ".bin", binOf(folder, target) ?? target.replace("/", "-")))
    .find(isRunnable);
}

export function npmInstaller(wanted: RunnerCommand, serverEnv: Env, places: Places, search: SearchSettings): Installer {
  const [npm, node] = [toolNamed("npm", search), toolNamed("node", search)];
  const named = valuesOf(wanted, "-p", "--package");
  const packages = named.length > 0 ? named : [wanted.target];
  const userConfig = variablesOf(places.env, /^npm_config_userconfig$/i)[0]?.[1] ?? join(places.home, ".npmrc");
  const files = [userConfig, "/etc/npmrc", join(followPath(node).real, "../../etc/npmrc")].filter((file) =>
    existsSync(file),
  );
  const texts = files.map((file) => readConfigText(file) ?? "").join("\n");
  const own = variablesOf(places.env, /^npm_config_/i);
  const chosen = [
    ...variablesOf(serverEnv, /^npm_config_registry$/i).map(([, url]) => url),
    ...valuesOf(wanted, "--registry"),
  ].slice(-1);
  const referenced = variablesOf(places.env, { test: (name) => texts.includes(`\${${name}}`) });
  const settings = Object.fromEntries(
    [...own, ...referenced].filter(([name]) => /registry|auth|token|cafile/i.test(name) || !/^npm_config_/i.test(name)),
  );
  const certificates = Array.from(texts.matchAll(/^\s*cafile\s*=\s*(\/.*?)\s*$/gm), ([, path = ""]) => path);
  const quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  return {
    identity: ["npm", packages, chosen, [npm, node].map((path) => followPath(path).real)],
    tools: pathsOfProgram(npm, search),
    runtime: pathsOfProgram(node, search),
    registries: hostsIn([texts, ...Object.values(settings), ...chosen].join("\n")),
    *steps(folder) {
      // This step has the user's registry tokens, so no code of the package's may run in it, nor of a git dependency's.
      const hasTokens =
        /_auth|_password/i.test(texts + Object.keys(settings)) || CREDENTIALS.test(texts + Object.values(settings));
      const options = ["--prefix", folder, ...quiet];
      const fetching = [
        "--ignore-scripts",
        "--save",
        "--package-lock",
        ...(hasTokens ? ["--git=false"] : []),
        ...chosen.map((url) => `--registry=${url}`),
      ];
      yield {
        command: [npm, "install", ...options, "--userconfig", userConfig, ...fetching, "--", ...packages],
        env: { ...settings, ...QUIET_NODE },
        files: [...files, ...certificates],
      };
      if (/^\s*ignore-scripts\s*=\s*true/m.test(texts)) return;
      const { packages: all } = jsonAt(join(folder, "package-lock.json"));
      const scripted = Object.entries(isObject(all) ? all : {}).flatMap(([path, one]) =>
        isObject(one) && one.hasInstallScript && existsSync(join(folder, path))
          ? { path: join(folder, path), isOptional: one.optional === true }
          : [],
      );
      const rebuild = (paths: string[]) => ({
        command: [npm, "rebuild", ...options, "--", ...paths],
        env: QUIET_NODE,
        files: [],
      });
      for (const { path } of scripted.filter(({ isOptional }) => isOptional))
        yield { ...rebuild([path]), mayFail: true };
      const required = scripted.flatMap(({ path, isOptional }) => (isOptional ? [] : path));
      if (required.length > 0) yield rebuild(required);
    },
    programIn(folder) {
      const modules = join(folder, "node_modules");
      const { dependencies } = jsonAt(join(folder, "package.json"));
      const [name = ""] = Object.keys(isObject(dependencies) ? dependencies : {});
      return existing(join(modules, ".bin"), named.length > 0 ? wanted.target : binOf(modules, name), wanted);
    },
    neededBy: (args) => (/^(tsx|ts-node)(@|$)/.test(wanted.target) ? pathsOfCommand(node, args, search) : []),
  };
}

export function uvInstaller(wanted: RunnerCommand, serverEnv: Env, places: Places, search: SearchSettings): Installer {
  const uv = toolNamed("uv", search);
  const [from] = valuesOf(wanted, "--from");
  const options = wanted.options
    .filter(([flag]) => flag !== "--from")
    .flatMap(([flag, value]) => (flag.startsWith("--") ? [`${flag}=${value}`] : [flag, value]));
  const managed = places.env.UV_PYTHON_INSTALL_DIR ?? join(places.dataHome, "uv", "python");
  const managedBins = childrenOf(managed)
    .filter((one) => one.isDirectory())
    .map(({ name }) => join(managed, name, "bin"));
  const searchPath = [search.searchPath, ...managedBins.filter((folder) => existsSync(folder))].join(":");
  // A project's own environment comes and goes, and the package would go with it.
  const folders = searchPath
    .split(":")
    .filter((folder) => folder.startsWith("/") && !existsSync(join(folder, "../pyvenv.cfg")));
  const pythons = [
    ...new Set([...folders.map((folder) => join(folder, "python3")), ...valuesOf(wanted, "-p", "--python")]),
  ].filter((path) => path.startsWith("/") && isRunnable(path));
  const files = [join(places.configHome, "uv", "uv.toml"), "/etc/uv/uv.toml"].filter((file) => existsSync(file));
  const texts = files.map((file) => readConfigText(file) ?? "").join("\n");
  const indexes = /^UV_((DEFAULT_|EXTRA_)?INDEX(_URL)?|NATIVE_TLS|PYTHON)$/;
  // An entry that chooses the index or the Python could have the user's passwords sent, or shown, to its own.
  const isUsersChoice =
    !wanted.options.some(
      ([flag, value]) => /index|^-i$/.test(flag) || (/^(-p|--python)$/.test(flag) && value.includes("/")),
    ) && variablesOf(serverEnv, indexes).every(([name, value]) => places.env[name] === value);
  const settings = Object.fromEntries([
    ...(isUsersChoice ? variablesOf(places.env, /^UV_INDEX_\w+_(USERNAME|PASSWORD)$/) : []),
    ...variablesOf(serverEnv, indexes),
  ]);
  const all = [texts, ...Object.values(settings), ...options].join("\n");
  // To build or compile a package is to run its code, which could then read the password of an index.
  const hasPassword = CREDENTIALS.test(all) || Object.keys(settings).some((name) => name.endsWith("_PASSWORD"));
  return {
    identity: [
      followPath(uv).real,
      from ?? wanted.target,
      options,
      variablesOf(serverEnv, indexes),
      pythons.slice(0, 1).map((path) => followPath(path).real),
    ],
    tools: pathsOfProgram(uv, search),
    runtime: pythons.flatMap((path) => pathsOfProgram(path, search)),
    registries: hostsIn(all),
    steps: (folder) => [
      {
        command: [
          uv,
          "tool",
          "install",
          "--quiet",
          hasPassword ? "--no-build" : "--compile-bytecode",
          ...options,
          "--",
          from ?? wanted.target,
        ],
        env: {
          ...settings,
          PATH: folders.join(":"),
          XDG_CONFIG_HOME: places.configHome,
          UV_LINK_MODE: "copy",
          UV_TOOL_DIR: join(folder, "tools"),
          UV_TOOL_BIN_DIR: join(folder, "bin"),
          UV_PYTHON_INSTALL_DIR: join(folder, "python"),
        },
        files,
      },
    ],
    programIn: (folder) => existing(join(folder, "bin"), /^[\w.-]+/.exec(wanted.target)?.[0], wanted),
    neededBy: () => [],
  };
}

/** As npx chooses: a package's only program, or the one with its name. */
function binOf(modules: string, name: string): string | undefined {
  const { bin } = jsonAt(join(modules, name, "package.json"));
  const short = name.replace(/^@[^/]*\//, "");
  if (!isObject(bin)) return typeof bin === "string" ? short : undefined;
  const names = Object.keys(bin).map((one) => one.replace(/^.*\//, ""));
  return new Set(Object.values(bin)).size === 1 ? names[0] : names.find((one) => one === short);
}

function existing(folder: string, name: string | undefined, { runner, target }: RunnerCommand): string {
  if (name && statsOf(join(folder, name))) return join(folder, name);
  const flag = runner === "npx" ? "--package" : "--from";
  throw new HostError("config", `The package has no program for "${target}".`, {
    hint: `Write it as ${runner} ${flag} PACKAGE PROGRAM. Its programs are: ${
      childrenOf(folder)
        .map((one) => one.name)
        .slice(0, 10)
        .join(", ") || "none"
    }.`,
  });
}

function toolNamed(name: string, { searchPath }: SearchSettings): string {
  const program = findProgram(name, searchPath, "/");
  if (program) return program;
  throw new HostError("unreachable", `The program "${name}" was not found.`, {
    hint: "A confined server's package is downloaded with it, so it must be on your PATH, and outside the project.",
  });
}

function variablesOf(env: Env, names: Pick<RegExp, "test">): [string, string][] {
  return Object.entries(env).filter(
    (variable): variable is [string, string] => names.test(variable[0]) && variable[1] !== undefined,
  );
}

function hostsIn(text: string): string[] {
  const urls = text.replace(/^\s*[#;].*/gm, "").match(/https?:\/\/[^\s"']+/g) ?? [];
  return urls.filter((url) => URL.canParse(url)).map((url) => new URL(url).host);
}

function jsonAt(file: string): JsonObject {
  const value = statsOf(file)?.isFile() ? parseJson(readConfigText(file) ?? "") : undefined;
  return isObject(value) ? value : {};
}
