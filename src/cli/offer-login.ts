import type { Host } from "../host/host.js";
import type { Context } from "./context.js";
import { green } from "./render/printer.js";
import { isCi, runLogin } from "./run-login.js";

/** Asks whether to log in, and resolves true once that is done. A login that fails throws why. */
export async function offerLogin(context: Context, server: string, host: Host): Promise<boolean> {
  if (!context.io.isInteractive || isCi(context)) return false;
  if (!(await context.ask({ kind: "confirm", message: `${server} needs a login. Log in now?`, initial: true })))
    return false;
  const runForUser = context.daemon?.runForUser;
  if (runForUser) {
    const { servers } = host.snapshot.options;
    const url = servers && String(host.snapshot.entry(server).fields.url);
    const words = ["auth", ...context.sharedFlags, ...(url ? ["--url", url] : ["--", server])];
    return (await context.status.pausedFor(() => runForUser(words))) === 0;
  }
  await runLogin(context, host, server, {});
  context.err.line(green("✓"), ` Logged in to ${server}.`);
  return true;
}
