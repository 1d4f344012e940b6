import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { ROOT } from "../support/sandbox.js";

const PORT = "4100";
/** The one address that leads out of the namespace. */
export const MODEL_ORIGIN = `http://127.0.0.1:${PORT}`;

/** Starts a program in a network namespace that has only loopback, where `handler` answers at `MODEL_ORIGIN`. */
export async function startWithoutNetwork(box, handler, command, options) {
  const socket = join(box.root, "model.sock");
  const server = createServer(handler);
  await once(server.listen(socket), "listening");
  const relay = [process.execPath, join(ROOT, "test/agents/relay.js"), PORT, socket];
  const started = box.spawn("unshare", ["--map-root-user", "--net", ...relay, ...command], options);
  const done = started.done.finally(() => server.close().closeAllConnections());
  return { ...started, done };
}
