import { asHostError, HostError } from "../../../base/errors.js";
import { scopeNamed } from "../../../edit/targets.js";
import { HostFiles } from "../../../move/host-files.js";
import type { Context } from "../../context.js";

export function chosenHosts(context: Context, words: string[], scope: string | undefined): HostFiles[] {
  if (context.flags.config !== undefined)
    throw new HostError("usage", "A host is served your whole config, so this takes no --config.");
  const named = scopeNamed(scope, ["user", "project"]);
  return HostFiles.named(words, named === "project" ? "project" : "user", context.places);
}

/** Of several hosts, one that fails does not stop the others. Gives the exit code. */
export async function eachHost(
  context: Context,
  hosts: HostFiles[],
  work: (host: HostFiles) => Promise<object>,
): Promise<number> {
  const reports: object[] = [];
  let exitCode = 0;
  for (const host of hosts) {
    try {
      reports.push({ host: host.id, ...(await work(host)) });
    } catch (thrown) {
      const error = asHostError(thrown);
      if (hosts.length === 1 || error.code === "cancelled") throw thrown;
      context.warn(`${host.title} is unchanged. ${error.message} ${error.hint ?? ""}`.trim());
      reports.push({ host: host.id, applied: false, error: error.toJSON() });
      exitCode = 2;
    }
  }
  if (context.flags.json) context.printJson({ hosts: reports });
  return exitCode;
}
