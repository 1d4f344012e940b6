import type { Places } from "../../base/places.js";
import { readAddress } from "./address.js";
import { JsonSocket } from "./json-socket.js";
import type { DaemonInfo, DaemonRole } from "./messages.js";

const INFO_WAIT_MS = 5000;

/** Connects to this project's daemon. Undefined when there is none, or it does not answer. */
export async function reachDaemon<Incoming, Outgoing>(
  places: Places,
  role: DaemonRole,
  onSilence?: () => void,
): Promise<{ info: DaemonInfo; channel: JsonSocket<Incoming, Outgoing> } | undefined> {
  const address = readAddress(places, role);
  if (!address) return undefined;
  const socket = process.getBuiltinModule("node:net").connect(address.socket);
  const channel = new JsonSocket<Incoming, Outgoing>(socket);
  const timer = setTimeout(() => {
    onSilence?.();
    socket.destroy();
  }, INFO_WAIT_MS);
  const info = (await channel.next()) as DaemonInfo | undefined;
  clearTimeout(timer);
  return info && { info, channel };
}
