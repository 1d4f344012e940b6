import { count } from "../base/words.js";
import type { Channel } from "../connect/channel.js";
import type { Connection } from "../connect/connection.js";
import type { Launch } from "../connect/launch.js";
import { negotiate } from "../connect/negotiate.js";
import type { AccessOptions } from "../login/credentials.js";
import { listTools } from "../pool/list-tools.js";
import type { DebugStep, DebugSteps } from "./steps.js";

export interface DebugOptions extends AccessOptions {
  signal: AbortSignal;
  onStep(step: DebugStep): void;
}

const TRANSPORTS = { stdio: "stdio", http: "Streamable HTTP", sse: "HTTP with SSE" };
const MOST_WARNINGS = 5;

/** Negotiates afresh, with nothing remembered from earlier runs, lists the tools and closes. */
export async function testSession(
  steps: DebugSteps,
  launch: Launch,
  open: (kind: Channel["kind"]) => Promise<Channel>,
  { signal, tap }: DebugOptions,
): Promise<void> {
  let connection: Connection | undefined;
  try {
    await steps.run(launch.type === "local" ? "Handshake" : "Protocol", async () => {
      connection = await negotiate({
        launch,
        limit: { ms: launch.timeouts.startup },
        tap,
        open,
        lastEra: undefined,
        events: { onListChanged: () => {} },
        signal,
      });
      const { protocol, info } = connection.server;
      const label = [info?.name, info?.version].filter((word) => typeof word === "string").join(" ");
      return `${protocol} over ${TRANSPORTS[connection.channel.kind]}${label ? `, with ${label}` : ""}`;
    });
    await steps.run("Tools", () => describeTools(connection as Connection));
  } finally {
    await connection?.close();
  }
}

async function describeTools(connection: Connection) {
  const listing = await listTools(connection, connection.launch.timeouts.catalog);
  const warnings = listing.warnings.slice(0, MOST_WARNINGS);
  const message = [count(listing.tools.length, "tool"), ...warnings].join("\n");
  return warnings.length > 0 ? { verdict: "warning" as const, message } : message;
}
