import { HostError } from "../../base/errors.js";
import { makePrivateFolder } from "../../base/files.js";
import { isObject, parseJson } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { checkedHeader, type RemoteLaunch } from "../launch.js";

const HELPER_TIMEOUT_MS = 10_000;

/** Runs the entry's `headersHelper`, a shell command that prints headers as a JSON object. */
export async function runHeadersHelper({ headersHelper, env }: RemoteLaunch): Promise<Record<string, string>> {
  if (!headersHelper) return {};
  const { command, cwd } = headersHelper;
  const hint = 'It must print a JSON object, such as {"Authorization": "Bearer …"}, within 10 s.';
  await makePrivateFolder(cwd);
  const { runShell } = await import("../shell.js");
  const { stdout, stderr, failure } = await runShell(command, { cwd, env, limitMs: HELPER_TIMEOUT_MS });
  if (failure) throw new HostError("config", `The "headersHelper" ${failure}.`, { hint, stderr });
  const headers = parseJson(stdout);
  if (!isObject(headers))
    throw new HostError("config", 'The "headersHelper" printed something other than headers.', { hint });
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => checkedHeader([name, asText(value)])));
}
