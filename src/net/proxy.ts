import { isIP } from "node:net";
import type { Env } from "../base/places.js";
import { addressScopeOf, bareHost, isWithin } from "./addresses.js";

/** The proxy that the usual variables name for this URL. Loopback always goes direct. */
export function proxyFor(url: URL, env: Env): string | undefined {
  const variable = (name: string) => env[name.toLowerCase()] || env[name];
  const proxy =
    (url.protocol === "https:" && variable("HTTPS_PROXY")) || variable("HTTP_PROXY") || variable("ALL_PROXY");
  if (!proxy || addressScopeOf(url.hostname) === "loopback") return undefined;
  const exemptions = (variable("NO_PROXY") ?? "").toLowerCase().split(/[\s,]+/);
  if (exemptions.some((exemption) => isExempt(url, exemption))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** As curl reads NO_PROXY: a domain with its subdomains, an address, or a range, which undici's own reading lacks. */
function isExempt(url: URL, exemption: string): boolean {
  const host = bareHost(url.hostname);
  const [network = "", bits] = exemption.split("/");
  if (exemption === "*" || exemption === host) return true;
  if (bits !== undefined) {
    const isRange =
      isIP(host) > 0 && /^\d+$/.test(bits) && isIP(network) > 0 && Number(bits) <= (isIP(network) === 4 ? 32 : 128);
    return isRange && isWithin([exemption], host);
  }
  const [, name = "", port] = /^(?:\*?\.)?(.*?)(?::(\d+))?$/.exec(exemption) ?? [];
  const isSamePort = port === undefined || port === (url.port || (url.protocol === "https:" ? "443" : "80"));
  return name !== "" && isSamePort && `.${host}`.endsWith(`.${bareHost(name)}`);
}
