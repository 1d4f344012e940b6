import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import tls from "node:tls";
import { cancelled } from "../base/errors.js";
import { timedOut } from "../connect/failures.js";
import type { RemoteLaunch } from "../connect/launch.js";
import { bareHost } from "../net/addresses.js";
import { networkFailure } from "../net/failures.js";
import { secureContext } from "../net/tls.js";
import { type DebugSteps, skipped } from "./steps.js";

/** Opens a bare socket and then TLS on it, since a failed request does not say which of the two took the time. */
export async function testSocket(steps: DebugSteps, launch: RemoteLaunch, signal: AbortSignal): Promise<void> {
  const url = new URL(launch.url);
  const host = bareHost(url.hostname);
  const isTls = url.protocol === "https:";
  const sockets: Socket[] = [];
  const reach = async <S extends Socket>(socket: S, event: string): Promise<S> => {
    sockets.push(socket.on("error", () => {}));
    const deadline = AbortSignal.timeout(launch.timeouts.startup);
    await once(socket, event, { signal: AbortSignal.any([signal, deadline]) }).catch((error: unknown) => {
      if (signal.aborted) throw cancelled();
      throw deadline.aborted
        ? timedOut("no answer within", launch.timeouts.startup, "startup")
        : networkFailure(error, url, false);
    });
    return socket;
  };
  try {
    await steps.run("Connection", async () => {
      const socket = await reach(connect({ host, port: Number(url.port) || (isTls ? 443 : 80) }), "connect");
      return `${socket.remoteAddress}, port ${socket.remotePort}`;
    });
    await steps.run("TLS", async () => {
      if (!isTls) return skipped("not used");
      const options = { host, servername: isIP(host) ? undefined : host, socket: sockets[0] };
      const context = secureContext(launch.tls, launch.env);
      const socket = await reach(tls.connect({ ...options, secureContext: context }), "secureConnect");
      const { issuer, valid_to } = socket.getPeerCertificate();
      return `${socket.getProtocol()}, issued by ${issuer?.O ?? issuer?.CN}, valid until ${valid_to}`;
    });
  } finally {
    for (const socket of sockets.reverse()) socket.destroy();
  }
}
