import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import type { SecureContext } from "node:tls";
import { Agent, type Dispatcher, Pool, ProxyAgent } from "undici";
import { HostError } from "../base/errors.js";
import type { Env } from "../base/places.js";
import { type AddressScope, addressScopeOf, mayReferTo } from "./addresses.js";
import { proxyFor } from "./proxy.js";
import { secureContext, type TlsSettings } from "./tls.js";

/** Our own timers decide when a request has taken too long; undici's would end a quiet stream at five minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** ProxyAgent passes its options on only to the tunnels of an HTTP proxy, so each request carries the timeouts. */
class PatientProxyAgent extends ProxyAgent {
  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    return super.dispatch({ ...options, ...NO_TIMEOUTS }, handler);
  }
}

/** Picks how a URL is reached: directly or by proxy, with which certificates, and how far inward. */
export class Routes {
  private readonly dispatchers = new Map<string, Dispatcher>();
  private context: SecureContext | undefined;

  constructor(
    private readonly env: Env,
    private readonly tls: TlsSettings,
  ) {}

  hasProxyFor(url: URL): boolean {
    return proxyFor(url, this.env) !== undefined;
  }

  /** `deepest` is checked on the addresses that are really connected to, so DNS cannot change its answer in between. */
  dispatcherFor(url: URL, deepest: AddressScope): Dispatcher {
    const proxy = proxyFor(url, this.env);
    const key = `${url.protocol}${proxy}${deepest}`;
    const dispatcher = this.dispatchers.get(key) ?? this.create(url, proxy, deepest);
    this.dispatchers.set(key, dispatcher);
    return dispatcher;
  }

  async close(): Promise<void> {
    await Promise.all([...this.dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
    this.dispatchers.clear();
  }

  private create(url: URL, proxy: string | undefined, deepest: AddressScope): Dispatcher {
    if (url.protocol === "https:") this.context ??= secureContext(this.tls, this.env);
    const secure = { secureContext: this.context };
    const options = { ...NO_TIMEOUTS, connect: { ...secure, lookup: guardedLookup(deepest) } };
    if (!proxy) return new Agent(options);
    try {
      const { protocol, username, password } = new URL(proxy);
      // The client certificate is the server's alone.
      const proxyTls =
        protocol === "https:" ? { secureContext: secureContext({ ca: this.tls.ca }, this.env) } : undefined;
      const token = username && !password ? `Basic ${btoa(`${decodeURIComponent(username)}:`)}` : undefined;
      const clientFactory = (origin: URL, given: object) => new Pool(origin, { ...given, ...NO_TIMEOUTS });
      const route = { uri: proxy, token, proxyTunnel: false, requestTls: secure, proxyTls, clientFactory };
      return new PatientProxyAgent({ ...options, ...route });
    } catch (cause) {
      if (cause instanceof HostError) throw cause;
      throw new HostError("config", "The proxy variable is not a usable URL.", {
        cause,
        hint: "Set it like http://proxy.example:3128. In a password, write % as %25 and # as %23.",
      });
    }
  }
}

export function steeringRefused(host: string): HostError {
  return new HostError(
    "protocol",
    `The server's metadata points to ${host}, which is further inside your network than the server is.`,
    {
      hint: 'If that is your login server, name it in the entry: "oauth": {"authServerMetadataUrl": "https://…"}.',
    },
  );
}

function guardedLookup(deepest: AddressScope): LookupFunction {
  return (host, options, done) =>
    lookup(host, options, (error, found, family) => {
      const addresses = error ? [] : typeof found === "string" ? [found] : found.map(({ address }) => address);
      const isAllowed = addresses.every((address) => mayReferTo(deepest, addressScopeOf(address)));
      done(isAllowed ? error : steeringRefused(host), found, family);
    });
}
