import { HostError } from "../../../base/errors.js";
import { isObject } from "../../../base/json.js";
import { resolvePath } from "../../../base/places.js";
import { shorten } from "../../../base/words.js";
import { referencesIn } from "../../../config/placeholders.js";
import { entryOf } from "../../../registry/entry.js";
import { checked, ListingInputs } from "../../../registry/inputs.js";
import type { ListedInput, ServerListing } from "../../../registry/listing.js";
import { assertNotDeleted, type ListedWay, WAYS, waysOf } from "../../../registry/ways.js";
import type { Context } from "../../context.js";
import { openRegistry } from "../../setup/open-registry.js";
import { fieldsFromFlags } from "./entry-flags.js";
import type { ListingFlags, WantedListing } from "./listing-request.js";
import type { AddRequest, NewServer } from "./request.js";

export async function fromRegistry(
  context: Context,
  wanted: WantedListing,
  { scope }: AddRequest,
  flags: ListingFlags,
): Promise<NewServer> {
  const { places, io } = context;
  const given = givenInputs(flags.input);
  const registry = await openRegistry(context);
  context.status.show(`Reading ${wanted.listing}`);
  const listing = await registry.listing(wanted.listing, wanted.version);
  context.status.stop();
  assertNotDeleted(listing);
  if (listing.status !== "active") context.warn(`${listing.name} is ${shorten(listing.status, 20)}.`);
  const { way, others } = chosenWay(listing, flags.via);

  const isShared = scope === "project" || context.flags.config !== undefined;
  const inputs = new ListingInputs({
    server: wanted.name,
    given,
    ask: io.isInteractive ? (name, input) => askInput(context, name, input) : undefined,
    anchor: (path) => (isShared || way.type === "oci" ? path : resolvePath(path, places.cwd, places.home)),
  });
  const { environment, headers } = fieldsFromFlags(flags, way.type === "remote");
  const own = [environment, headers].filter(isObject).flatMap((values) => Object.keys(values));
  const { fields, leftOut } = await entryOf(way, { inputs, own, env: places.env, registry: registry.base });
  for (const what of leftOut) context.warn(`Left out, as a listing may not set it: ${shorten(what, 200)}`);

  const read = referencesIn(JSON.stringify(fields));
  return {
    name: wanted.name,
    fields,
    needs: { network: "public" },
    listed: {
      listing,
      way,
      others,
      secrets: [...inputs.secrets].flatMap(([variable, input]) =>
        read.includes(`$${variable}`) ? [[input, variable]] : [],
      ),
      optional: [...inputs.unset],
      paths: inputs.paths,
    },
  };
}

function chosenWay(listing: ServerListing, via: string | undefined): { way: ListedWay; others: string[] } {
  if (via !== undefined && !WAYS.some((kind) => kind === via))
    throw new HostError("usage", `--via must be one of ${WAYS.join(", ")}.`);
  const { ways, faults } = waysOf(listing);
  const kinds = [...new Set(ways.map(({ type }) => type))];
  const way = ways.find(({ type }) => type === (via ?? type));
  if (way) return { way, others: kinds.filter((kind) => kind !== way.type) };
  const lack = `${listing.name} has no ${via ?? "package or remote"} that can be used.`;
  throw new HostError("usage", [lack, ...faults.slice(0, 5)].join("\n"), {
    hint: kinds.length > 0 ? `--via can be: ${kinds.join(", ")}` : undefined,
  });
}

function givenInputs(pairs: string[] = []): Map<string, string[]> {
  const given = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, name, value = ""] = /^-*([^=]+)=(.*)$/s.exec(pair) ?? [];
    // The text may be a secret, so it is not repeated.
    if (name === undefined) throw new HostError("usage", "--input needs NAME=VALUE.");
    given.set(name, [...(given.get(name) ?? []), value]);
  }
  return given;
}

function askInput(context: Context, name: string, input: ListedInput): Promise<string> {
  const message = shorten(input.description ? `${name}: ${input.description}` : name, 300);
  const choices = input.choices?.length ? input.choices : input.format === "boolean" ? ["true", "false"] : undefined;
  // The prompt prints its initial value as it is.
  const initial = input.default == null ? undefined : checked(input.default);
  if (!choices) return context.ask({ kind: "text", message, initial });
  return context.ask({ kind: "select", message, initial, choices: choices.map((value) => ({ value, label: value })) });
}
