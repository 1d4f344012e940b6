import { relative, sep } from "node:path";
import { HostError } from "../../base/errors.js";
import { isObject, type JsonObject } from "../../base/json.js";
import { isInside, type Places, resolvePath } from "../../base/places.js";
import { asLiteral } from "../../config/placeholders.js";
import { PUBLIC, parseAllowedHost } from "../../sandbox/hosts.js";

/** Of `GRANT_OPTIONS` in commands/options.ts. */
export interface GrantFlags {
  allowRead?: string[];
  allowWrite?: string[];
  allowNet?: string[];
}

export function hasGrants({ allowRead, allowWrite, allowNet }: GrantFlags): boolean {
  return [allowRead, allowWrite, allowNet].some((list) => list !== undefined);
}

/**
 * An entry's `sandbox`, widened by the flags. `sharedFolder` is that of a project's file, which gets no path of this
 * machine where it can be helped.
 */
export function withGrants(
  sandbox: unknown,
  flags: GrantFlags,
  places: Places,
  sharedFolder?: string,
): true | JsonObject {
  const widened = { ...(isObject(sandbox) && sandbox) };
  const add = (key: string, items: string[] = []) => {
    if (items.length > 0) widened[key] = [...new Set([...[widened[key] || []].flat(), ...items])];
  };
  const spelt = (typed: string) => {
    const path = resolvePath(typed, places.cwd, places.home);
    const from = (folder: string, start: string) =>
      [start, ...relative(folder, path).split(sep)].filter(Boolean).join("/");
    if (sharedFolder && isInside(places.project, path)) return asLiteral(from(sharedFolder, "."));
    const isFromHome = isInside(places.home, path) && (sharedFolder !== undefined || typed.startsWith("~"));
    return asLiteral(isFromHome ? from(places.home, "~") : path);
  };
  add("read", flags.allowRead?.map(spelt));
  add("write", flags.allowWrite?.map(spelt));
  const hosts = flags.allowNet?.map(hostOf) ?? [];
  if (hosts.includes("true")) widened.network = true;
  else if (widened.network !== true) add("network", hosts);
  if (Array.isArray(widened.network) && widened.network.join() === PUBLIC) widened.network = PUBLIC;
  return Object.keys(widened).length > 0 ? widened : true;
}

/** People paste a URL. */
function hostOf(typed: string): string {
  const host = /^https?:\/\//i.test(typed) && URL.canParse(typed) ? new URL(typed).host : typed;
  if (parseAllowedHost(host)) return host;
  throw new HostError("usage", `--allow-net needs a host, not "${typed}".`, {
    hint: "Write it like api.github.com, *.sentry.io or localhost:5432, or as public, or as true for the whole network.",
  });
}
