import { join } from "node:path";
import { isObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";
import { isListingName } from "./listing.js";

/** The listing that an entry was made from, and the package that it named. */
export interface ListingOrigin {
  listing: string;
  version: string;
  package: string;
}

type Stored = ListingOrigin & { file: string; server: string };

/** Which entries came from the registry. It is private, so a project cannot point `mcp update` at another listing. */
export class ListingOrigins {
  private readonly state: StateFile<{ entries: Stored[] }>;

  constructor({ data }: Places) {
    this.state = new StateFile(join(data, "from-registry.json"), {
      version: 1,
      parse: ({ entries }) => (Array.isArray(entries) && entries.every(isStored) ? { entries } : undefined),
    });
  }

  of(file: string, server: string): ListingOrigin | undefined {
    return this.state.read()?.entries.find((entry) => entry.file === file && entry.server === server);
  }

  /** Without an origin, the entry's is forgotten. */
  async set(file: string, server: string, origin: ListingOrigin | undefined): Promise<void> {
    if (!origin && !this.of(file, server)) return;
    await this.state.update((current) => {
      const others = (current?.entries ?? []).filter((entry) => entry.file !== file || entry.server !== server);
      return { entries: origin ? [...others, { ...origin, file, server }] : others };
    });
  }
}

function isStored(entry: unknown): entry is Stored {
  const keys = ["file", "server", "listing", "version", "package"];
  return isObject(entry) && keys.every((key) => typeof entry[key] === "string") && isListingName(String(entry.listing));
}
