import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { join } from "node:path";
import { HostError, messageOf, systemCode } from "../../base/errors.js";
import type { Places } from "../../base/places.js";
import type { Gateway } from "../gateway.js";
import { HttpHandler } from "./handler.js";
import { carriesToken, loadToken } from "./token.js";

export interface ListenOptions {
  port: number;
  address?: string;
  /** Host names that lead here, besides this machine's own. */
  otherNames?: string[];
  needsToken: boolean;
}

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];
const EVERY_ADDRESS = ["0.0.0.0", "::"];
const KEEP_ALIVE_MS = 75_000;
const PATHS = ["/mcp", "/mcp/", "/"];

const urlName = (address: string) => (isIPv6(address) ? `[${address}]` : address.toLowerCase());

/** The port, with its Host, Origin and token checks. */
export class HttpFront {
  readonly url: string;
  readonly isLoopback: boolean;
  private readonly port: number;
  private readonly names: string[];
  /** The last Host header that passed, since most requests repeat it. */
  private knownHost: string | undefined;
  private endpoint: HttpHandler | undefined;

  private constructor(
    private readonly server: Server,
    { address = "127.0.0.1", otherNames = [] }: ListenOptions,
    readonly tokenFile: string | undefined,
    token: string | undefined,
  ) {
    const bound = server.address() as AddressInfo;
    const isEverywhere = EVERY_ADDRESS.includes(bound.address);
    const own = isEverywhere ? machineNames() : [address, bound.address];
    this.names = [...LOOPBACK_NAMES, ...[...own, ...otherNames].map(urlName)];
    this.port = bound.port;
    this.isLoopback = /^(127\.|::1$)/.test(bound.address);
    this.url = `http://${isEverywhere ? "127.0.0.1" : urlName(address)}:${bound.port}/mcp`;
    const expected = token === undefined ? undefined : Buffer.from(token);
    server.on("request", (request, response) => {
      const refuse = (status: number, message: string, headers = {}) =>
        response.writeHead(status, { "content-type": "text/plain", ...headers }).end(`${message}\n`);
      const { host = "", origin, authorization } = request.headers;
      if (!this.isOwnHost(host)) refuse(403, "The Host header names another host. To answer to it, pass --allow-host.");
      else if (origin && !this.isOwn(origin)) refuse(403, "The Origin header names another host.");
      else if (!PATHS.includes(request.url?.split("?", 1)[0] ?? "")) refuse(404, "The MCP endpoint is /mcp.");
      else if (expected && !carriesToken(authorization, expected))
        refuse(401, "Send the gateway's token as: Authorization: Bearer TOKEN", { "www-authenticate": "Bearer" });
      else if (this.endpoint) this.endpoint.handle(request, response);
      else refuse(503, "The gateway is starting.", { "retry-after": "1" });
    });
  }

  static async listen(places: Places, options: ListenOptions): Promise<HttpFront> {
    const { port, address = "127.0.0.1", needsToken } = options;
    if (port > 65_535) throw new HostError("usage", `--http needs a port up to 65535, not ${port}.`);
    if (address === "") throw new HostError("usage", "--host needs an address, such as 0.0.0.0.");
    if (!needsToken && !LOOPBACK_NAMES.includes(urlName(address))) {
      throw new HostError("usage", `--no-token would open every tool to whoever can reach ${address}.`, {
        hint: "Leave out --no-token, or --host.",
      });
    }
    const tokenFile = needsToken ? join(places.data, "gateway-token") : undefined;
    const token = tokenFile && (await loadToken(tokenFile));
    // With Node's 5 s, a client that does not read the hint would often send on a connection just as it closed.
    const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
    await once(server.listen(port, address), "listening").catch((cause: unknown) => {
      const reason = systemCode(cause) === "EADDRINUSE" ? "it is in use." : messageOf(cause);
      throw new HostError("usage", `Cannot listen on ${address} port ${port}: ${reason}`, {
        cause,
        hint: "Choose another port, or pass --http 0 for a free one.",
      });
    });
    return new HttpFront(server, options, tokenFile, token);
  }

  isAt(url: string): boolean {
    const { hostname: name, port } = new URL(url);
    return Number(port || 80) === this.port && this.names.includes(name);
  }

  serve(gateway: Gateway): void {
    this.endpoint = new HttpHandler(gateway);
  }

  async close(): Promise<void> {
    this.server.close();
    await this.endpoint?.close();
    this.server.closeAllConnections();
  }

  private isOwnHost(host: string): boolean {
    if (host !== this.knownHost && (/[/\\@?#]/.test(host) || !this.isOwn(`http://${host}`))) return false;
    this.knownHost = host;
    return true;
  }

  private isOwn(url: string): boolean {
    return URL.canParse(url) && this.names.includes(new URL(url).hostname);
  }
}

function machineNames(): string[] {
  const interfaces = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return [hostname(), ...interfaces.map(({ address }) => address)];
}
