import { spawn } from "node:child_process";
import { once } from "node:events";
import { HostError } from "../../base/errors.js";
import { makePrivateFolder } from "../../base/files.js";
import { isObject, parseJson } from "../../base/json.js";
import { within } from "../../base/waiting.js";
import { asText } from "../../base/words.js";
import { checkedHeader, type RemoteLaunch } from "../launch.js";
import { descendantsOf, endGroups } from "../stdio/process-tree.js";
import { Reaper } from "../stdio/reaper.js";

const HELPER_TIMEOUT_MS = 10_000;
const LONGEST_OUTPUT = 1024 * 1024;

/** Runs the entry's `headersHelper`, a shell command that prints headers as a JSON object. */
export async function runHeadersHelper({ headersHelper, env }: RemoteLaunch): Promise<Record<string, string>> {
  if (!headersHelper) return {};
  const { command, cwd } = headersHelper;
  const hint = 'It must print a JSON object, such as {"Authorization": "Bearer …"}, within 10 s.';
  await makePrivateFolder(cwd);
  const child = spawn(command, { cwd, env, shell: true, detached: process.platform !== "win32", windowsHide: true });
  child.stdin.on("error", () => {}).end();
  const [output, errors] = [child.stdout, child.stderr].map((stream) => {
    const chunks: Buffer[] = [];
    let length = 0;
    stream.on("data", (chunk: Buffer) => {
      length += chunk.length;
      if (length <= LONGEST_OUTPUT) chunks.push(chunk);
    });
    return () => Buffer.concat(chunks).toString();
  }) as [() => string, () => string];
  // A pipeline is several processes, so it is the group that ends, also when we do.
  const reaper = new Reaper();
  if (child.pid !== undefined) reaper.watch(child.pid);
  const closing = once(child, "close").then(([code]) => code as number | null);
  const code = await within(HELPER_TIMEOUT_MS, closing, () => null).catch(() => null);
  if (child.pid !== undefined) {
    if (code === null) await endGroups([child.pid, ...descendantsOf(child.pid)]);
    reaper.release(child.pid);
  }
  if (code !== 0) {
    const message = `The "headersHelper" ${code ? `exited with code ${code}` : "did not finish"}.`;
    throw new HostError("config", message, { hint, stderr: errors() });
  }
  const headers = parseJson(output());
  if (!isObject(headers))
    throw new HostError("config", 'The "headersHelper" printed something other than headers.', { hint });
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => checkedHeader([name, asText(value)])));
}
