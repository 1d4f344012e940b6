import { asHostError } from "../base/errors.js";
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

/** Runs `fill`, as a step of its own if the launch has deferred fields. */
export async function testSecrets(steps: DebugSteps, { deferred }: Launch, fill: () => Promise<void>): Promise<void> {
  if (!deferred) return fill();
  await steps.run("Secrets", async () => {
    await fill().catch((thrown: unknown) => {
      const error = asHostError(thrown);
      throw error.with({ message: [error.message, error.details.stderr].filter(Boolean).join("\n") });
    });
    return `fetched for ${deferred.map(({ path }) => path.join(".")).join(", ")}`;
  });
}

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
