// A confined server's only way to the network. It runs in our process, outside the sandbox.
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http";
import { isIP, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf, systemCode } from "../base/errors.js";
import type { Env } from "../base/places.js";
import { type AllowedHost, type Endpoint, endpointOf } from "./hosts.js";
import { connectTo, Refused } from "./outbound.js";
import { noteRefusal } from "./refusals.js";

const HOP_BY_HOP = /^(proxy-.*|keep-alive|te|trailer|upgrade|expect)$/;
const MOST_SOCKETS = 1024;
/** Each is a write to disk, which would hold up every other server. */
const REFUSALS_NOTED_A_SECOND = 20;
const RESERVED_MS = 10_000;

export class SandboxProxy {
  private readonly http = createServer(
    { requestTimeout: 0 },
    (request, response) => void this.answer(request, response),
  );
  private readonly listeners: Server[] = [];
  private readonly sockets = new Set<Duplex>();
  /** Connections that were made for a Node.js program, by the port from which it will claim each. */
  private readonly reserved = new Map<number, Socket>();
  private connecting = 0;
  private noted = { second: 0, count: 0 };
  private isClosed = false;

  constructor(
    private readonly allowed: AllowedHost[],
    private readonly stateFolder: string,
    private readonly env: Env,
  ) {
    this.http.maxRequestsPerSocket = 1;
    this.http.on("dropRequest", (_request, socket) => socket.destroy());
    this.http.on("connect", async ({ url = "" }: IncomingMessage, client: Duplex, head: Buffer) => {
      const [, host = "", port] = /^(.*):(\d+)$/.exec(url) ?? [];
      try {
        const upstream = await this.open(endpointOf(host, Number(port)));
        client.write("HTTP/1.1 200 OK\r\n\r\n");
        upstream.write(head);
        join(client, upstream);
      } catch (error) {
        const { status, text } = failureOf(error);
        client.end(`HTTP/1.1 ${status} ${text}\r\nconnection: close\r\n\r\n${text}\n`);
      }
    });
  }

  /** Serves HTTP proxy requests on the listener or, with `endpoint`, joins each connection to that. */
  serve(listener: Server, endpoint?: Endpoint): void {
    this.listeners.push(listener);
    listener.unref().on("error", () => {});
    listener.on("connection", (client: Socket) => this.accept(client, endpoint));
    if (this.isClosed) listener.close();
  }

  accept(client: Socket, endpoint?: Endpoint): void {
    if (!this.track(client)) return;
    client.allowHalfOpen = true;
    client.setNoDelay();
    const claimed = this.reserved.get(client.remotePort ?? 0);
    if (endpoint) {
      this.open(endpoint).then(
        (upstream) => join(client, upstream),
        () => client.destroy(),
      );
    } else if (claimed) {
      this.reserved.delete(client.remotePort ?? 0);
      join(client, claimed);
    } else this.http.emit("connection", client);
  }

  close(): void {
    this.isClosed = true;
    for (const listener of this.listeners) listener.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const url = new URL(request.url ?? "", "route:///");
      await (url.protocol === "route:"
        ? this.reserve(url.searchParams, response)
        : this.forward(url, request, response));
    } catch (error) {
      const { status, text, code } = failureOf(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, text, { "x-error-code": code, connection: "close" }).end(`${text}\n`);
    }
  }

  /** For node-preload.ts. */
  private async reserve(query: URLSearchParams, response: ServerResponse): Promise<void> {
    const upstream = await this.open(endpointOf(query.get("host") ?? "", Number(query.get("port"))));
    const from = Number(query.get("from"));
    this.reserved.get(from)?.destroy();
    this.reserved.set(from, upstream);
    const expire = () => this.reserved.get(from) === upstream && this.reserved.delete(from) && upstream.destroy();
    setTimeout(expire, RESERVED_MS).unref();
    response.end();
  }

  /** Some clients, such as axios, also leave an https address to the proxy. */
  private async forward(url: URL, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const isSecure = url.protocol === "https:";
    const port = Number(url.port || (isSecure ? 443 : 80));
    const endpoint = isSecure || url.protocol === "http:" ? endpointOf(url.hostname, port) : undefined;
    const plain = await this.open(endpoint);
    response.once("close", () => plain.destroy());
    const { host = "" } = endpoint ?? {};
    const socket = isSecure
      ? (await import("node:tls")).connect({ socket: plain, host, servername: isIP(host) ? undefined : host })
      : plain;
    const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => !HOP_BY_HOP.test(name)));
    const onward = httpRequest({
      method: request.method,
      path: url.pathname + url.search,
      headers: { ...headers, host: url.host, connection: "close" },
      createConnection: () => socket,
    });
    // Here a header that Node refuses is this request's failure. In the pipe it would be an uncaught error.
    onward.on("error", () => {}).flushHeaders();
    request.pipe(onward);
    const answer = await new Promise<IncomingMessage>((resolve, reject) =>
      onward.on("response", resolve).on("error", reject),
    );
    response.writeHead(answer.statusCode ?? 502, answer.statusMessage, answer.rawHeaders);
    answer.on("error", () => response.destroy()).pipe(response);
  }

  private async open(endpoint: Endpoint | undefined): Promise<Socket> {
    if (!endpoint) throw new Error("That is not a host and port.");
    if (this.connecting >= MOST_SOCKETS) throw new Error("There are too many connections.");
    this.connecting++;
    try {
      const socket = await connectTo(endpoint, this.allowed, this.env);
      if (this.track(socket)) return socket;
      throw new Error("There are too many connections.");
    } catch (error) {
      if (error instanceof Refused) this.note(error);
      throw error;
    } finally {
      this.connecting--;
    }
  }

  private note({ endpoint, address }: Refused): void {
    const time = Date.now();
    const second = Math.floor(time / 1000);
    this.noted = { second, count: second === this.noted.second ? this.noted.count + 1 : 1 };
    if (this.noted.count <= REFUSALS_NOTED_A_SECOND) noteRefusal(this.stateFolder, { ...endpoint, address, time });
  }

  private track(socket: Socket): boolean {
    socket.on("error", () => socket.destroy()).unref();
    if (this.isClosed || this.sockets.size >= MOST_SOCKETS) return !socket.destroy();
    this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    return true;
  }
}

function join(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    if (from.destroyed) to.destroy();
    // What is still being written to the other side must get there.
    from.once("close", () => to.end(() => to.destroy())).pipe(to);
  }
}

function failureOf(error: unknown): { status: number; text: string; code: string } {
  const isRefused = error instanceof Refused;
  const code = isRefused ? "ECONNREFUSED" : (systemCode(error) ?? "ECONNRESET");
  return { status: isRefused ? 403 : 502, text: (messageOf(error) || code).replace(/[^ -~]/g, " "), code };
}
