// Code that runs inside the sandbox. Each function is written out as text, so it may use nothing around it.
// None of it is a guard: a server that undoes it only loses its network.
import type { Socket, TcpSocketConnectOpts } from "node:net";

export interface PreloadSettings {
  /** The proxy's port, unless the network is off. */
  port?: number;
  /** Where the proxy answers while the network is off, so that a refusal can be named. */
  socket?: string;
  /** Single files that are granted for writing. */
  files: string[];
}

export const PRELOAD_VARIABLE = "MCPMOOR_SANDBOX";

export function preloadScript(): string {
  const settings = `JSON.parse(process.env.${PRELOAD_VARIABLE} || '{"files": []}')`;
  return [throughProxy, replacingInPlace].map((part) => `(${part})(require, ${settings});\n`).join("");
}

/** Opens the listeners inside the sandbox's network, and hands them to us. It has ended before the server starts. */
export function handOverScript(): string {
  return `(${handOver})(require)`;
}

/** Node.js ignores proxy variables, so each TCP connection is first asked for, and then claimed from a known port. */
function throughProxy(load: NodeJS.Require, { port: proxyPort, socket: path }: PreloadSettings): void {
  if (proxyPort === undefined && path === undefined) return;
  const net: typeof import("node:net") = load("node:net");
  const fs: typeof import("node:fs") = load("node:fs");
  const usual = net.Socket.prototype.connect as (this: Socket, ...args: unknown[]) => Socket;
  let turn = Math.floor(Math.random() * 20_000);

  const isListening = (port: number) => {
    const listener = new RegExp(`:${port.toString(16).padStart(4, "0")} \\w+:0000 0A `, "i");
    const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter((table) => fs.existsSync(table));
    return tables.length === 0 || tables.some((table) => listener.test(fs.readFileSync(table, "latin1")));
  };
  const reserve = (query: URLSearchParams, done: (error: Error | null) => void) => {
    const control = usual.call(new net.Socket(), proxyPort ? { host: "127.0.0.1", port: proxyPort } : { path });
    let answer = "";
    control.on("data", (chunk) => (answer += chunk)).on("error", () => {});
    control.write(`GET /?${query} HTTP/1.0\r\n\r\n`);
    control.once("close", () => {
      const [, status, message = "The sandbox did not answer."] = /^\S+ (\d+) (.*)/.exec(answer) ?? [];
      const code = /^x-error-code: (\w+)/im.exec(answer)?.[1] ?? "ECONNRESET";
      done(status === "200" ? null : Object.assign(new Error(message), { code, syscall: "connect" }));
    });
  };

  net.Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
    const given: unknown[] = Array.isArray(args[0]) ? args[0] : args;
    const [first, second] = given;
    const plain = { port: first, host: typeof second === "string" ? second : undefined };
    const options = (typeof first === "object" && first ? first : plain) as TcpSocketConnectOpts & { path?: string };
    const [host, port] = [options.host || "localhost", Number(options.port)];
    const isLoopback = /^(localhost|127\.[\d.]+|0\.0\.0\.0|::1?)$/i.test(host);
    if (options.path || !(port > 0) || (isLoopback && isListening(port))) return usual.apply(this, args);
    const from = 10_000 + (turn++ % 20_000);
    const routed: TcpSocketConnectOpts = {
      ...options,
      // An address would skip the lookup.
      host: net.isIP(host) ? "sandbox.invalid" : host,
      port: proxyPort ?? port,
      localAddress: "127.0.0.1",
      localPort: from,
      family: 4,
      autoSelectFamily: false,
      lookup: (_name, _options, done) =>
        reserve(new URLSearchParams({ host, port: String(port), from: String(from) }), (error) =>
          done(error, "127.0.0.1", 4),
        ),
    };
    return usual.call(this, routed, ...given.filter((one) => typeof one === "function"));
  };
}

/** A granted file is a mount, and cannot be renamed over. Many servers save that way. */
function replacingInPlace(load: NodeJS.Require, { files }: PreloadSettings): void {
  if (files.length === 0) return;
  const fs: typeof import("node:fs") = load("node:fs");
  type Path = import("node:fs").PathLike;
  const isGranted = (path: Path) => fs.existsSync(path) && files.includes(fs.realpathSync(path));
  const replace = (from: Path, to: Path) => {
    const bytes = fs.readFileSync(from);
    fs.writeFileSync(to, bytes, { flag: "r+" });
    fs.truncateSync(to, bytes.length);
    fs.unlinkSync(from);
  };
  const [rename, renameSync, renameLater] = [fs.rename, fs.renameSync, fs.promises.rename];
  const later = async (from: Path, to: Path) => (isGranted(to) ? replace(from, to) : renameLater(from, to));
  Object.assign(fs.promises, { rename: later });
  Object.assign(fs, {
    renameSync: (from: Path, to: Path) => (isGranted(to) ? replace : renameSync)(from, to),
    rename: (from: Path, to: Path, done: (error: Error | null) => void) =>
      isGranted(to) ? void later(from, to).then(() => done(null), done) : rename(from, to, done),
  });
}

function handOver(load: NodeJS.Require): void {
  const net: typeof import("node:net") = load("node:net");
  const wanted: { host: string; port: number }[] = JSON.parse(process.argv[1] ?? "[]");
  const next = (at: number): void => {
    const address = wanted[at];
    if (!address) return void process.disconnect();
    const listener = net.createServer();
    // A port that is taken, or a machine without IPv6, leaves only the proxy, which is the first.
    if (at > 0) listener.on("error", () => next(at + 1));
    listener.listen(address, () => process.send?.(at, listener, undefined, () => listener.close(() => next(at + 1))));
  };
  next(0);
}
