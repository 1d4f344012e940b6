import { HostError } from "../base/errors.js";
import { shorten } from "../base/words.js";
import { visibleLine } from "../output/visible.js";
import type { ListedPackage, ListedRemote, ServerListing } from "./listing.js";
import { isExact, isPackageName, PACKAGE_TYPES, type PackageVersion, splitImage } from "./pins.js";

export const WAYS = [...PACKAGE_TYPES, "remote"] as const;
/** Its arguments would be a script, and a sandbox lets an interpreter read the project of the script that it is given. */
const INTERPRETER = /^(tsx|ts-node|node|bun|deno|npm|npx|uv|c?python[\d.]*)$/i;

/** One way to run or reach a listed server. */
export type ListedWay = (PackageVersion & { listed: ListedPackage }) | { type: "remote"; listed: ListedRemote };

/** The ways that can be used, best first, and why each of the others cannot. A package can be pinned, so it leads. */
export function waysOf({ packages, remotes, version }: ServerListing): { ways: ListedWay[]; faults: string[] } {
  const results = packages.map((listed) => packageWay(listed, version));
  const usable = results.filter((result) => typeof result !== "string");
  const endpoints = ["streamable-http", "sse"].flatMap((kind) => remotes.filter(({ type }) => type === kind));
  return {
    ways: [
      ...PACKAGE_TYPES.flatMap((type) => usable.filter((way) => way.type === type)),
      ...endpoints.map((listed) => ({ type: "remote" as const, listed })),
    ],
    faults: results.filter((result) => typeof result === "string"),
  };
}

export function assertNotDeleted({ name, status }: ServerListing): void {
  if (status === "deleted")
    throw new HostError("denied", `${name} was deleted from the registry, as spam and malware are.`);
}

function packageWay(listed: ListedPackage, serverVersion: string): ListedWay | string {
  const fault = (why: string) =>
    visibleLine(`The ${shorten(listed.registryType, 20)} package "${shorten(listed.identifier, 80)}" ${why}.`);
  const type = PACKAGE_TYPES.find((known) => known === listed.registryType);
  if (!type) return fault("is of a kind that mcpmoor cannot run");
  if ((listed.transport?.type ?? "stdio") !== "stdio") return fault("must be started and then reached by a URL");
  const named = type === "oci" ? splitImage(imageOf(listed)) : { name: listed.identifier, version: "" };
  const way = { type, name: named.name, version: named.version || (listed.version ?? serverVersion), listed };
  if (!isPackageName(type, way.name)) return fault("does not have the name of a package");
  if (type !== "oci" && INTERPRETER.test(way.name)) return fault("is an interpreter, and no server");
  return isExact(way) ? way : fault("has no exact version");
}

/** Older listings give the image's host apart. Without it, Docker would pull another's image of that name. */
function imageOf({ identifier, registryBaseUrl }: ListedPackage): string {
  const hasHost = /^[^/]*[.:][^/]*\//.test(identifier);
  if (hasHost || !registryBaseUrl || !URL.canParse(registryBaseUrl)) return identifier;
  return `${new URL(registryBaseUrl).host}/${identifier}`;
}
