import { asHostError, HostError } from "../../../base/errors.js";
import { shorten } from "../../../base/words.js";
import { presets } from "../../../edit/presets.js";
import type { RegistryClient } from "../../../registry/client.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { bold, dim, yellow } from "../../render/printer.js";
import { openRegistry } from "../../setup/open-registry.js";

const MOST_WORDS = 8;

interface Found {
  name: string;
  description: string;
  version: string | null;
  status: string;
  source: "preset" | "registry";
}

export const search: Handler<object> = async (context, operands) => {
  const words = [...new Set(operands.join(" ").toLowerCase().split(/\s+/).filter(Boolean))];
  if (words.length === 0 || words.length > MOST_WORDS)
    throw new HostError("usage", `A search takes 1 to ${MOST_WORDS} words.`);
  const matches = ({ name, description }: Found) =>
    words.every((word) => `${name} ${description}`.toLowerCase().includes(word));
  const own = presets()
    .map(({ name, about }): Found => ({ name, description: about, version: null, status: "active", source: "preset" }))
    .filter(matches);

  const registry = await openRegistry(context);
  let unavailable: HostError | undefined;
  context.status.show("Searching the registry");
  const listed = await searchRegistry(context, registry, words).catch((error) => {
    unavailable = asHostError(error);
    if (own.length === 0 || unavailable.code === "cancelled") throw unavailable;
    context.warn(`Only presets are shown. ${unavailable.message}`);
    return [];
  });
  context.status.stop();
  const servers = [...own, ...listed.filter(matches)];
  if (context.flags.json) context.printJson({ servers, unavailable });
  else print(context, servers);
  return 0;
};

/** The registry matches one word, and names only. So each word is asked for, and the others may be in the description. */
async function searchRegistry(context: Context, registry: RegistryClient, words: string[]): Promise<Found[]> {
  const results = await Promise.all(words.map((word) => registry.search(word)));
  if (results.every(({ isCut }) => isCut)) context.warn("The registry has more matches than were read. Add a word.");
  const byName = new Map(results.flatMap(({ listings }) => listings).map((listing) => [listing.name, listing]));
  const inOwnName = ({ name }: Found) =>
    words.filter((word) => name.split("/")[1]?.toLowerCase().includes(word)).length;
  return [...byName.values()]
    .filter(({ status }) => status !== "deleted")
    .map(
      ({ name, description, version, status }): Found => ({ name, description, version, status, source: "registry" }),
    )
    .sort((a, b) => inOwnName(b) - inOwnName(a));
}

function print({ out, err }: Context, servers: Found[]): void {
  for (const { name, description, version, status, source } of servers) {
    const note = source === "preset" ? "preset" : shorten(version ?? "", 40);
    out.line(bold(name), dim(`  ${note}`), status === "active" ? "" : yellow(`  ${shorten(status, 20)}`));
    if (description) out.line("  ", out.fit(description, 2));
  }
  err.line(dim(servers.length > 0 ? "To add one, run: mcp add NAME" : "No server matches."));
}
