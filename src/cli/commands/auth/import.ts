import { openCodeFile } from "../../../auth/opencode.js";
import { shortPath } from "../../../base/places.js";
import { shellWord } from "../../../base/words.js";
import { assertUsable } from "../../../config/load.js";
import { openLogins } from "../../chosen-server.js";
import type { Handler } from "../../command.js";
import { dim, green, yellow } from "../../render/printer.js";

export const authImport: Handler<object> = async (context) => {
  const { out, err, places } = context;
  const logins = await openLogins(context);
  assertUsable(logins.config, places);
  const servers = await logins.importFromOpenCode();
  if (context.flags.json) context.printJson({ servers });
  for (const { name, outcome } of context.flags.json ? [] : servers) {
    if (outcome === "imported") out.line(green("✓"), ` ${name} imported`);
    else if (outcome === "already_logged_in") out.line(dim("○"), ` ${name} has a login of its own, which is kept`);
    else out.line(yellow("⚠"), ` ${name} skipped: its URL has several names. Run: mcp auth ${shellWord(name)}`);
  }
  if (servers.length === 0)
    err.line(`${shortPath(openCodeFile(places), places)} has no unexpired token for an approved server here.`);
  if (servers.some(({ outcome }) => outcome === "imported"))
    err.line(
      "An imported token is not refreshed, since that would log OpenCode out. For a lasting login: mcp auth NAME",
    );
  return 0;
};
