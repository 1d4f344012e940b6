/** What a `WWW-Authenticate` header says about OAuth tokens. */
export interface Challenge {
  resourceMetadataUrl?: string;
  scope?: string;
  error?: string;
  description?: string;
  /** Present when the server offers DPoP, and empty when it names no algorithm. */
  dpopAlgorithms?: string[];
}

/** A scheme's name, or a parameter with a quoted or a bare value. */
const PART = /([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** The SDK's reader gives up when Bearer is not the first scheme, and finds `scope=` inside other values. */
export function readChallenge({ headers }: Pick<Response, "headers">): Challenge {
  const schemes = new Map<string, Map<string, string>>();
  let parameters: Map<string, string> | undefined;
  for (const [, written = "", quoted, bare] of (headers.get("www-authenticate") ?? "").matchAll(PART)) {
    const [name, value] = [written.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? bare];
    if (value === undefined) {
      parameters = schemes.get(name) ?? new Map();
      schemes.set(name, parameters);
    } else if (value) parameters?.set(name, value);
  }
  const [bearer, dpop] = [schemes.get("bearer"), schemes.get("dpop")];
  const read = (name: string) => bearer?.get(name) ?? dpop?.get(name);
  return {
    resourceMetadataUrl: read("resource_metadata"),
    scope: read("scope"),
    error: read("error"),
    description: read("error_description"),
    dpopAlgorithms: dpop && (dpop.get("algs")?.split(" ") ?? []),
  };
}
