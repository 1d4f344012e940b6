import { HostError } from "../../../base/errors.js";
import type { ServerEntry } from "../../../config/model.js";
import { type ListingOrigin, ListingOrigins } from "../../../registry/origins.js";
import { isExact, type Pin } from "../../../registry/pins.js";
import { isNewer, newestVersion } from "../../../registry/versions.js";
import type { Context } from "../../context.js";

const LOOK_UP_MS = 30_000;

export interface NewerVersion {
  version: string;
  /** Present when the registry named it. */
  origin?: ListingOrigin;
}

export function listingOf({ name, origin }: ServerEntry, pin: Pin, { places }: Context): ListingOrigin | undefined {
  const listed = new ListingOrigins(places).of(origin.file, name);
  return listed?.package === pin.name ? listed : undefined;
}

/** Undefined when the pin is current. An entry that is not pinned gets the newest version. */
export async function newerVersion(context: Context, entry: ServerEntry, pin: Pin): Promise<NewerVersion | undefined> {
  const origin = listingOf(entry, pin, context);
  if (origin) return newerListed(context, origin, pin);
  const limitMs = context.snapshotOptions.timeoutMs ?? LOOK_UP_MS;
  const version = await newestVersion(pin, context.places, { limitMs, signal: context.io.signal });
  return !isExact(pin) || isNewer(version, pin.version) ? { version } : undefined;
}

/** Only the version is taken from the newer listing. Its arguments and variables are not. */
async function newerListed(context: Context, origin: ListingOrigin, pin: Pin): Promise<NewerVersion | undefined> {
  const { openRegistry } = await import("../../setup/open-registry.js");
  const { assertNotDeleted, waysOf } = await import("../../../registry/ways.js");
  const listing = await (await openRegistry(context)).listing(origin.listing);
  assertNotDeleted(listing);
  if (listing.status === "deprecated") context.warn(`${listing.name} is deprecated.`);
  const way = waysOf(listing).ways.find((way) => way.type === pin.type && way.name === pin.name);
  if (!way || way.type === "remote") {
    throw new HostError("config", `The latest listing of ${listing.name} has no exact version of ${pin.name}.`, {
      hint: `To see what it has, run: mcp add ${listing.name} --force`,
    });
  }
  // An image's digest has no order, and its tag may have none.
  const isLater = isNewer(way.version, pin.version) ?? isNewer(listing.version, origin.version) ?? true;
  const isWanted = !isExact(pin) || (way.version !== pin.version && isLater);
  return isWanted ? { version: way.version, origin: { ...origin, version: listing.version } } : undefined;
}
