import { isMachine } from "../auth/account.js";
import { HostError } from "../base/errors.js";
import type { Host } from "../host/host.js";
import { oauthLaunch } from "../login/log-in.js";
import type { LoginReport } from "../login/report.js";
import { visibleLine } from "../output/visible.js";
import { openBrowser } from "./browser.js";
import type { Context } from "./context.js";
import { bold, green } from "./render/printer.js";

export interface LoginFlags {
  browser?: boolean;
  device?: boolean;
}

function isCi({ io }: Context): boolean {
  return !["", "0", "false"].includes(io.env.CI?.toLowerCase() ?? "");
}

/** A login with this process's browser, stdin and stderr. */
export async function runLogin(context: Context, host: Host, name: string, flags: LoginFlags): Promise<LoginReport> {
  const { io, err, status } = context;
  const { oauth } = oauthLaunch(host.servers.launch(name));
  if (isCi(context) && !flags.device && oauth && !isMachine({ settings: oauth })) {
    throw new HostError("needs_auth", "CI is set, so nobody is here to finish a browser login.", {
      server: name,
      hint: [
        'Use client credentials: "oauth": {"grantType": "client_credentials", "clientId": "…", "clientSecret": "{env:CLIENT_SECRET}", "issuer": "…"}',
        'or the platform\'s own identity: "oauth": {"workloadToken": "{env:ID_TOKEN}", "issuer": "…"}',
        'or a token: "headers": {"Authorization": "Bearer {env:TOKEN}"}',
        "or pass --device, and approve its code from another machine.",
      ].join("\n"),
    });
  }
  const { onStdinLine } = io;
  return status.pausedFor(() =>
    host.logIn(name, {
      device: flags.device,
      signal: io.signal,
      tap: context.tapFor(name),
      onWarning: (message) => context.warn(message),
      acceptPaste: onStdinLine?.bind(io),
      async onVisit({ url, userCode }) {
        err.line("To log in to ", bold(name), ", open this address:");
        // Unmasked, since a client id from a variable counts as a secret, and the address is useless without it.
        io.stderr.write(`\n  ${visibleLine(url)}\n\n`);
        if (userCode) err.line("and enter the code ", bold(userCode));
        else if (onStdinLine) err.line("If the browser is on another machine, paste the address that it ends on here.");
        const wantsBrowser = flags.browser !== false && !flags.device;
        if (wantsBrowser && !(await openBrowser(url, io.env))) context.warn("No browser could be started.");
      },
    }),
  );
}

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
