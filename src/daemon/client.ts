import type { Places } from "../base/places.js";
import { readAddress } from "./address.js";
import { type DaemonInfo, JsonSocket } from "./json-socket.js";

const INFO_WAIT_MS = 5000;

export type DaemonRequest<Command> = { stop: true } | { command: Command };

/** Connects to this project's daemon. Undefined when there is none, or it does not answer. */
export async function reachDaemon<Incoming, Outgoing>(
  places: Places,
): Promise<{ info: DaemonInfo; channel: JsonSocket<Incoming, Outgoing> } | undefined> {
  const address = readAddress(places);
  if (!address) return undefined;
  const socket = process.getBuiltinModule("node:net").connect(address.socket);
  const channel = new JsonSocket<Incoming, Outgoing>(socket);
  const timer = setTimeout(() => socket.destroy(), INFO_WAIT_MS);
  const info = (await channel.next()) as DaemonInfo | undefined;
  clearTimeout(timer);
  return info && { info, channel };
}
