import { HostError } from "../../../base/errors.js";
import { didYouMean } from "../../../base/suggest.js";
import { shellWord } from "../../../base/words.js";
import type { KnownLogin, Logins } from "../../../login/known-logins.js";
import { openLogins, pickLogin } from "../../chosen-server.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { directName } from "../../direct-server.js";
import { green } from "../../render/printer.js";

export const logout: Handler<{ url?: string }> = async (context, [name], { url }) => {
  const logins = await openLogins(context);
  const chosen = await choose(context, logins, name, url);
  const outcomes = await Promise.all(chosen.map((known) => logins.logOut(known)));
  const shown = chosen[0]?.report.name ?? name;
  for (const { problem } of outcomes)
    if (problem) context.warn(`The tokens are deleted here, but the login server did not revoke them: ${problem}`);
  const ended = outcomes.filter(({ hadTokens }) => hadTokens);
  const [loggedOut, revoked] = [ended.length > 0, ended.length > 0 && ended.every((outcome) => outcome.revoked)];
  if (context.flags.json) context.printJson({ name: shown, loggedOut, revoked });
  else if (loggedOut)
    context.out.line(green("✓"), ` Logged out of ${shown}${revoked ? ", and revoked its tokens" : ""}.`);
  else context.out.line(shown === undefined ? "No login is stored." : `${shown} was not logged in.`);

  for (const { report, record } of logins.all.filter((other) => !chosen.includes(other))) {
    if (report.name !== shown || !record?.tokens) continue;
    const command = `mcp logout ${shellWord(report.name)} --url ${shellWord(report.target)}`;
    context.err.line(`That name has another login, which is not this config's. To end it, run: ${command}`);
  }
  return 0;
};

/** A configured name means its own URL's login: the same name elsewhere may be another project's. */
async function choose(context: Context, { all, config }: Logins, name?: string, url?: string) {
  const href = url !== undefined && URL.canParse(url) ? new URL(url).href : undefined;
  const isAtUrl = ({ report, record }: KnownLogin) => report.target === url || (href && record?.serverUrl === href);
  const matches = all.filter(
    (known) =>
      (name === undefined ? known.record : known.report.name === name) && (url === undefined || isAtUrl(known)),
  );
  const usage = name === undefined ? "mcp logout NAME" : `mcp logout ${shellWord(name)} --url URL`;
  const pick = async () => [await pickLogin(context, matches, "Log out of which server?", usage)];
  if (name === undefined && url === undefined) return matches.length > 0 ? pick() : [];

  const meant = matches.find((known) =>
    name === undefined ? href && known.report.name === directName(href) : known.isConfigured,
  );
  // With both spelt out, a person's login and a program's cannot be told apart, so both are meant.
  if (name !== undefined && url !== undefined && matches.length > 0) return matches;
  if (meant || matches.length === 1) return meant ? [meant] : matches;
  if (matches.length > 1) return pick();
  if (url === undefined && config.servers.some((entry) => entry.name === name)) return [];
  const names = all.map(({ report }) => report.name);
  throw new HostError(
    "unknown_name",
    `There is no login for ${[name && `"${name}"`, url].filter(Boolean).join(" at ")}.`,
    {
      hint: (url === undefined && didYouMean(name ?? "", names)) || "To see the logins, run: mcp auth list",
    },
  );
}
