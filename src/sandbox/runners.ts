// What an npx or uvx command asks for.
import { HostError } from "../base/errors.js";

export interface RunnerCommand {
  runner: "npx" | "uvx";
  /** The options that choose what is installed, each with its value. */
  options: [flag: string, value: string][];
  /** The word that names the package, or with --package or --from the program. */
  target: string;
  args: string[];
}

const SYNTAX = {
  npx: {
    ignored: /^(-y|--yes(=true)?|-q|--quiet|--silent|--prefer-(on|off)line)$/,
    valued: /^(-p|--package|--registry)$/,
  },
  uvx: {
    ignored: /^(-q|--quiet|--isolated|--no-progress|--refresh|--no-cache)$/,
    valued: /^(--from|-w|--with|-p|--python|--index|--default-index|-i|--index-url|--extra-index-url|--prerelease)$/,
  },
};

export function parseRunnerCommand(runner: RunnerCommand["runner"], words: string[]): RunnerCommand {
  const { ignored, valued } = SYNTAX[runner];
  const options: RunnerCommand["options"] = [];
  const rest = [...words];
  while (rest[0]?.startsWith("-")) {
    const word = rest.shift() ?? "";
    if (word === "--") break;
    const [flag = "", attached] = word.split(/=(.*)/s);
    if (valued.test(flag)) options.push([flag, attached ?? rest.shift() ?? ""]);
    else if (!ignored.test(word)) throw cannotConfine(`${runner} ${flag} cannot be used in a sandbox.`);
  }
  const [target, ...args] = rest;
  if (target === undefined || target.startsWith("-")) throw cannotConfine(`${runner} is given no package.`);
  const local = [target, ...options.map(([, value]) => value)].find((word) => /^(\.{1,2}(\/|$)|file:)/.test(word));
  if (local ?? target.startsWith("/")) throw cannotConfine(`${runner} cannot install a local folder in a sandbox.`);
  return { runner, options, target, args };
}

export function valuesOf({ options }: RunnerCommand, ...flags: string[]): string[] {
  return options.flatMap(([flag, value]) => (flags.includes(flag) ? value : []));
}

function cannotConfine(message: string): HostError {
  return new HostError("config", message, { hint: 'Install the server yourself, and name its program in "command".' });
}
