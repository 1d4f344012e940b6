import { HostError } from "../base/errors.js";
import { couldBegin, plainId, sanitize } from "../catalog/ids.js";
import { urlMistake } from "../config/validate.js";
import type { HostSettings } from "../host/host.js";

/** The server that `--url` names. It is called after its host, so that rules and logins can refer to it. */
export function directServer(url: string | undefined): { options: Partial<HostSettings>; idOf(word: string): string } {
  if (url === undefined) return { options: {}, idOf: (word) => word };
  const mistake = urlMistake(url);
  if (mistake) throw new HostError("usage", `--url: ${mistake}`);
  const name = directName(url);
  return {
    options: { servers: { [name]: { type: "remote", url } } },
    idOf: (word) => (couldBegin(name, word) ? word : plainId(name, word)),
  };
}

export function directName(url: string): string {
  return sanitize(new URL(url).hostname);
}
