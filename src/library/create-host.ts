import { asHostError, cancelled, HostError, messageOf } from "../base/errors.js";
import { findPlaces, type Places } from "../base/places.js";
import { Host } from "../host/host.js";
import { LibraryHost } from "./library-host.js";
import type { ApprovalItem, HostOptions, McpHost } from "./types.js";

/** Reads the config. Servers start when they are first needed, and run until `close()`. */
export async function createHost(options: HostOptions = {}): Promise<McpHost> {
  const { cwd = process.cwd(), env = process.env, signal, onApproval, onLogin } = options;
  const { configFile, servers, agent, trust, timeoutMs } = options;
  const lifetime = new AbortController();
  const login = async (server: string) => {
    await host.logIn(server, { signal: lifetime.signal, onVisit: (visit) => onLogin?.({ ...visit, server }) });
    return true;
  };
  const host: Host = await Host.open(placesAt(cwd, env), {
    ...{ configFile, servers, agent, trust, timeoutMs },
    isLongLived: true,
    approve: onApproval && (async (items) => (await onApproval(structuredClone(items) as ApprovalItem[])) === true),
    login: onLogin && login,
  });
  const library = new LibraryHost(host, options, lifetime);
  try {
    if (signal?.aborted) throw cancelled();
    for (const tool of options.tools ?? []) library.register(tool);
  } catch (error) {
    await library.close();
    throw asHostError(error);
  }
  return library;
}

function placesAt(cwd: string, env: Places["env"]): Places {
  try {
    return findPlaces(cwd, env);
  } catch (cause) {
    throw new HostError("usage", `Cannot work in ${cwd}: ${messageOf(cause)}`, { cause });
  }
}
