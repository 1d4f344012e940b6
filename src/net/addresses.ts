import { BlockList, isIP } from "node:net";

export type AddressScope = "loopback" | "private" | "public";

const LOOPBACK = ["127.0.0.0/8", "0.0.0.0/8", "::1/128", "::/128"];
const PRIVATE = [
  ...["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10", "192.0.0.0/24"],
  ...["fc00::/7", "fe80::/10", "fec0::/10"],
];

/** For a URL's hostname or a resolved address. A name other than localhost is public until it is resolved. */
export function addressScopeOf(host: string): AddressScope {
  const bare = bareHost(host);
  if (bare === "localhost" || bare.endsWith(".localhost")) return "loopback";
  if (!isIP(bare)) return "public";
  return isWithin(LOOPBACK, bare) ? "loopback" : isWithin(PRIVATE, bare) ? "private" : "public";
}

/** A server's metadata may send us no further inward than the server itself is. */
export function mayReferTo(server: AddressScope, target: AddressScope): boolean {
  const depth = { public: 0, private: 1, loopback: 2 };
  return depth[target] <= depth[server];
}

export function bareHost(host: string): string {
  return host.replace(/^\[|\]$|\.$/g, "").toLowerCase();
}

export function isWithin(ranges: string[], address: string): boolean {
  const family = (text: string) => (isIP(text) === 6 ? "ipv6" : "ipv4");
  const list = new BlockList();
  for (const [network = "", bits] of ranges.map((range) => range.split("/"))) {
    list.addSubnet(network, Number(bits), family(network));
  }
  return list.check(address, family(address));
}
