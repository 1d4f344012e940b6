// The items of `sandbox.network`, and which hosts they match.

export interface Endpoint {
  /** In lower case, with an address in its usual form and no brackets. */
  host: string;
  port: number;
}

export interface AllowedHost {
  /** A name, `*.` and a name, an address, or `public`. */
  host: string;
  ports: number[] | "any";
  written: string;
}

export const PUBLIC = "public";
const WEB_PORTS = [80, 443];
const LOCALHOST = ["localhost", "127.0.0.1", "::1"];

export function parseAllowedHost(text: string): AllowedHost | undefined {
  if (text === PUBLIC) return { host: PUBLIC, ports: "any", written: text };
  const [, star = "", name = "", port] = /^(\*\.)?(\[[^\]]*\]|[^:]*)(?::(\d{1,5}|\*))?$/.exec(text.trim()) ?? [];
  const host = usualHost(name);
  const isPort = port === undefined || port === "*" || isValidPort(Number(port));
  if (host === undefined || host === PUBLIC || !isPort) return undefined;
  return {
    host: star + host,
    ports: port === undefined ? WEB_PORTS : port === "*" ? "any" : [Number(port)],
    written: text,
  };
}

/** Undefined for what is no host and port. A confined server chooses these, and they are shown in a command. */
export function endpointOf(name: string, port: number): Endpoint | undefined {
  const host = usualHost(name.includes(":") && !name.startsWith("[") ? `[${name}]` : name);
  return host !== undefined && isValidPort(port) ? { host, port } : undefined;
}

/** As an item that allows it, and no more than is usual. */
export function allowanceFor({ host, port }: Endpoint): string {
  const name = host.includes(":") ? `[${host}]` : host;
  // Alone, these words would allow far more than a host.
  return WEB_PORTS.includes(port) && ![...LOCALHOST, PUBLIC, "true"].includes(host) ? name : `${name}:${port}`;
}

export function isLocalhost(host: string): boolean {
  return LOCALHOST.includes(host);
}

/** Whether an item other than `public` names it. */
export function isListed(allowed: AllowedHost[], { host, port }: Endpoint): boolean {
  return allowed.some((item) => {
    if (item.host === PUBLIC || (item.ports !== "any" && !item.ports.includes(port))) return false;
    if (item.host.startsWith("*.")) return host.endsWith(item.host.slice(1)) && !/^[\d.]+$/.test(host);
    return item.host === host || (isLocalhost(item.host) && isLocalhost(host));
  });
}

function usualHost(name: string): string | undefined {
  if (name.length > 255 || !/^(\[[\da-f:.]+\]|[\p{L}\p{N}_][\p{L}\p{N}_.-]*)$/iu.test(name)) return undefined;
  if (!URL.canParse(`http://${name}`)) return undefined;
  const host = new URL(`http://${name}`).hostname.replace(/^\[|\]$|\.$/g, "");
  return /^[\w:][\w:.-]*$/.test(host) ? host : undefined;
}

function isValidPort(port: number): boolean {
  return Number.isInteger(port) && port > 0 && port < 65_536;
}
