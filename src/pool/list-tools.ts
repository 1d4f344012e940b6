import { HostError } from "../base/errors.js";
import { readTools, type ToolList } from "../catalog/definitions.js";
import type { Connection } from "../connect/connection.js";
import { type Listing, listAll } from "../connect/pages.js";

/** A server's tools, each checked alone. One that declares none may refuse the request. */
export async function listTools(connection: Connection, limitMs: number): Promise<ToolList & Omit<Listing, "items">> {
  const { server, channel, isModern } = connection;
  const listing = await listAll(connection, "tools/list", "tools", limitMs).catch((error: unknown): Listing => {
    const isRefusal = error instanceof HostError && error.details.rpcCode !== undefined;
    if (!isRefusal || server.capabilities.tools) throw error;
    return { items: [], warnings: [], ttlMs: undefined };
  });
  const { tools, warnings } = readTools(listing.items, { mirrorsHeaders: isModern && channel.kind === "http" });
  return { tools, warnings: [...listing.warnings, ...warnings], ttlMs: listing.ttlMs, isPrivate: listing.isPrivate };
}
