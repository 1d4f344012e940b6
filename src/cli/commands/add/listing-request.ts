import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { HostError } from "../../../base/errors.js";
import type { Places } from "../../../base/places.js";
import { isListingName } from "../../../registry/listing.js";
import type { EntryFlags } from "./entry-flags.js";
import type { AddRequest } from "./request.js";

export interface ListingFlags extends EntryFlags {
  input?: string[];
  via?: string;
  yes?: boolean;
}

export interface WantedListing {
  /** The entry's own. */
  name: string;
  listing: string;
  version: string | undefined;
}

const COMMON = "com|dev|io|ai|net|org";
/** A namespace is a domain backwards. So `bin/server` is a path, and `example.com/mcp` a URL that lacks its scheme. */
const BACKWARD_DOMAIN = new RegExp(
  `^(${COMMON})\\.|^([a-z]{2}|app|cloud|info|tech|tools|xyz)\\.(?![^/]*\\b(${COMMON})/)`,
);

/** Undefined unless the operands name a server of the registry. */
export function wantedListing({ name, words, isCommand }: AddRequest, { cwd }: Places): WantedListing | undefined {
  const word = words[0] ?? name;
  if (isCommand || words.length > 1 || name === undefined || word === undefined) return undefined;
  const [listing = "", version] = word.split(/@(.*)/s);
  if (!isListingName(listing)) return undefined;
  const isTarget = existsSync(resolve(cwd, word)) || (version === undefined && !BACKWARD_DOMAIN.test(listing));
  if (words.length > 0 && isTarget) return undefined;
  if (version !== undefined && !/^\w[\w.+!-]{0,254}$/.test(version))
    throw new HostError("usage", "What follows @ must be one exact version.");
  return { name: words.length > 0 ? name : listing.slice(listing.indexOf("/") + 1), listing, version };
}
