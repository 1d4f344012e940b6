// Makes the connections that a confined server is allowed.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import type { Env } from "../base/places.js";
import { addressScopeOf, isWithin } from "../net/addresses.js";
import { proxyFor } from "../net/proxy.js";
import { type AllowedHost, allowanceFor, type Endpoint, isListed, isLocalhost, PUBLIC } from "./hosts.js";

/** Where cloud machines are handed their credentials. */
const LINK_LOCAL = ["169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "100.100.100.200/32", "168.63.129.16/32"];
/** Multicast, reserved, and the forms that carry an IPv4 address inside an IPv6 one. */
const NOT_ROUTED = ["224.0.0.0/3", "ff00::/8", "::/96", "64:ff9b:1::/48", "2002::/16", "2001::/32"];
const NAT64 = "64:ff9b::/96";
const CONNECT_MS = 30_000;

export class Refused extends Error {
  constructor(
    readonly endpoint: Endpoint,
    readonly address?: string,
  ) {
    const why = address === undefined ? "" : `, which stands for ${address}`;
    super(`The sandbox does not allow ${allowanceFor(endpoint)}${why}.`);
  }
}

/** The addresses are checked and then connected to, so DNS cannot change its answer in between. */
export async function connectTo(endpoint: Endpoint, allowed: AllowedHost[], env: Env): Promise<Socket> {
  const { host, port } = endpoint;
  const isNamed = isListed(allowed, endpoint);
  const mayBePublic = allowed.some((item) => item.host === PUBLIC) && addressScopeOf(host) === "public";
  // A lookup would itself carry data out.
  if (!isNamed && !mayBePublic) throw new Refused(endpoint);
  if (isNamed && isLocalhost(host)) return direct(host === "::1" ? ["::1", "127.0.0.1"] : ["127.0.0.1", "::1"], port);

  const proxy = proxyFor(new URL(`https://${authorityOf(endpoint)}`), env);
  const addresses = isIP(host) ? [host] : await addressesOf(host, proxy !== undefined);
  const isAllowed = (address: string) => {
    const kind = kindOf(address);
    return kind === "public" || (kind === "private" && isNamed) || isListed(allowed, { host: address, port });
  };
  const forbidden = addresses.find((address) => !isAllowed(address));
  if (forbidden !== undefined) throw new Refused(endpoint, forbidden === host ? undefined : forbidden);
  return proxy ? throughProxy(new URL(proxy), endpoint) : direct(addresses, port);
}

function kindOf(address: string): "public" | "private" | "inside" {
  if (isIP(address) === 6 && isWithin([NAT64], address)) {
    const words = new URL(`http://[${address}]`).hostname.slice(1, -1).split(":").slice(-2);
    const [high = 0, low = 0] = words.map((word) => Number.parseInt(word || "0", 16));
    return kindOf([high >> 8, high & 255, low >> 8, low & 255].join("."));
  }
  const scope = addressScopeOf(address);
  return scope === "loopback" || isWithin([...LINK_LOCAL, ...NOT_ROUTED], address) ? "inside" : scope;
}

/** Behind a proxy, this machine may be unable to resolve outside names. */
async function addressesOf(host: string, mayFail: boolean): Promise<string[]> {
  const found = await lookup(host, { all: true }).catch((error: unknown) => (mayFail ? [] : Promise.reject(error)));
  return found.map(({ address }) => address);
}

async function direct(addresses: string[], port: number): Promise<Socket> {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  const socket = connect({
    host: "checked.invalid",
    port,
    allowHalfOpen: true,
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_host, _options, done) => process.nextTick(done, null, all),
  });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_MS) });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function throughProxy(proxy: URL, endpoint: Endpoint): Promise<Socket> {
  const send = proxy.protocol === "https:" ? (await import("node:https")).request : httpRequest;
  const authority = authorityOf(endpoint);
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: authority, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const request = send(proxy.origin, { method: "CONNECT", path: authority, headers, agent: false }).end();
  try {
    const [response, socket, head] = await once(request, "connect", { signal: AbortSignal.timeout(CONNECT_MS) });
    if (response.statusCode === 200) {
      socket.unshift(head);
      return socket;
    }
    socket.destroy();
    throw new Error(`Your proxy answered ${response.statusCode}.`);
  } catch (error) {
    request.on("error", () => {}).destroy();
    throw error;
  }
}

function authorityOf({ host, port }: Endpoint): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
