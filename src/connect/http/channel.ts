import type { Channel } from "../channel.js";
import type { RemoteLaunch } from "../launch.js";
import type { HttpAccess } from "./endpoint.js";
import { SseChannel } from "./sse.js";
import { StreamableChannel } from "./streamable.js";

export type { HttpAccess };

export function openHttp(kind: Channel["kind"], launch: RemoteLaunch, access: HttpAccess): Channel {
  return new (kind === "sse" ? SseChannel : StreamableChannel)(launch, access);
}
