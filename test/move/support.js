import { parse } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { runCommandLine } from "../../src/cli/program.js";
import { clientOf } from "../gateway/bare-client.js";
import { BIN } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";

export const CLAUDE = "~/.claude.json";
export const CURSOR = "~/.cursor/mcp.json";
export const CODEX = "~/.codex/config.toml";
export const GEMINI = "~/.gemini/settings.json";

/** An entry in the common format, for a server with the tools read, write, drop and env. */
export function db(options = {}, rest = {}) {
  const [command, ...args] = scripted({
    tools: ["read", "write", "drop", "env"].map((name) => tool(name)),
    ...options,
  }).command;
  return { command, args, ...rest };
}

export const asOurs = ({ command, args, ...rest }) => ({ type: "local", command: [command, ...args], ...rest });
export const contentOf = (box, file) => (file.endsWith(".toml") ? parseToml : parse)(box.read(file));

/** Runs a command that starts no server in this process, which is far quicker. It gives the JSON and stderr. */
export async function edit(box, args, { env, cwd = "." } = {}) {
  const output = { stdout: "", stderr: "" };
  const stream = (name) => ({ write: (text) => (output[name] += text), isTTY: false });
  const code = await runCommandLine(["--json", ...args], {
    argv: [BIN, ...args],
    cwd: box.path(cwd),
    env: { ...box.env, ...env },
    stdout: stream("stdout"),
    stderr: stream("stderr"),
    isInteractive: false,
    signal: new AbortController().signal,
  });
  const json = JSON.parse(output.stdout);
  return { code, stderr: output.stderr.replace(/\s+/g, " "), json, ...json.hosts?.[0] };
}

export const move = (box, host, more = [], options = {}) =>
  edit(box, ["install", host, "--move", "--no-connect", ...more], options);

/** Starts an entry as a host does. A project's entry finds `mcp` on the PATH. */
export function started(box, { command, args = [], env: own }, { env, cwd, ...options } = {}) {
  const [program, ...words] = [command, args]
    .flat()
    .flatMap((word, at) => (at === 0 && word === "mcp" ? [process.execPath, BIN] : word));
  return clientOf(box, box.spawn(program, words, { cwd, env: { ...env, ...own } }), options);
}
