import { basename } from "node:path";
import { definitionOf, type ServerEntry } from "../config/model.js";
import { addressScopeOf } from "../net/addresses.js";
import type { Check } from "./result.js";

/** Flags of npx and uvx that take a value other than the package. */
const TAKES_VALUE = [
  "--registry",
  "--cache",
  "--prefix",
  "--python",
  "--with",
  "--index",
  "--index-url",
  "--directory",
];
const EXACT_VERSION = /(?:.@|==)v?\d+\.\d+(?:\.\d+)?[\w.+-]*$|[@#][\da-f]{40}\b/;

export function entryWarnings(entry: ServerEntry): Check[] {
  const definition = definitionOf(entry);
  const warn = (name: string, field: string, message: string, hint: string): Check[] => [
    { server: entry.name, name, outcome: "warn", message, hint, at: entry.originOf([field]) },
  ];
  if (definition?.type === "remote") {
    const isExposed =
      /^\s*http:/i.test(definition.url) &&
      URL.canParse(definition.url) &&
      addressScopeOf(new URL(definition.url).hostname) !== "loopback";
    return isExposed
      ? warn("plain http", "url", "Its traffic and credentials travel unencrypted.", "Use https://.")
      : [];
  }
  const name = definition && unpinnedPackage(definition.command);
  if (!name) return [];
  return warn(
    "unpinned package",
    "command",
    `${name} has no exact version, so any release will run.`,
    `Write ${name.replace(/(.)@.*$/, "$1")}@VERSION.`,
  );
}

export function unpinnedPackage(command: string[]): string | undefined {
  const runnerAt = command.findIndex((word) => /^(npx|uvx|bunx|pnpx|dlx)(\.cmd|\.exe)?$/.test(basename(word)));
  const args =
    runnerAt < 0
      ? []
      : command.slice(runnerAt + 1).flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word));
  const takesValue = [...TAKES_VALUE, ...(command[runnerAt]?.includes("uvx") ? ["-p"] : [])];
  const at = args.findIndex((word, index) => !word.startsWith("-") && !takesValue.includes(args[index - 1] ?? ""));
  const name = args[at];
  // These run only what the project has already installed.
  const isInstalled = args.slice(0, at).some((word) => ["--no-install", "--no", "--offline"].includes(word));
  return name === undefined || isInstalled || /^([./~{<]|file:)/.test(name) || EXACT_VERSION.test(name)
    ? undefined
    : name;
}
