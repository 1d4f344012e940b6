import { cancelled, HostError } from "../base/errors.js";
import { clientInfo, envelope } from "../connect/capabilities.js";
import { timedOut } from "../connect/failures.js";
import { authorizedFetch } from "../connect/http/authorize.js";
import type { HttpAccess } from "../connect/http/channel.js";
import type { Credentials } from "../connect/http/credentials.js";
import type { RemoteLaunch } from "../connect/launch.js";
import { MODERN_PROTOCOL } from "../protocol/revisions.js";

type Access = Omit<HttpAccess, "credentials">;

interface ProbeRequests {
  login?: Credentials;
  /** One for each era, in the order to try. */
  posts: RequestInit[];
  /** The request whose answer counts if the server opens a session. */
  inSession?(headers: Record<string, string>): RequestInit;
}

/** The statuses with which a server turns down a request of another era or transport. */
const NOT_UNDERSTOOD = [400, 404, 405];
const EVENT_STREAM = { method: "GET", headers: { accept: "text/event-stream" } };

/** The server's answer to a listing without a login. A listing is asked for because some servers let anyone connect. */
export function probeChallenge(launch: RemoteLaunch, access: Access, signal?: AbortSignal): Promise<Response> {
  const requests = [post("tools/list", {}), modernPost("tools/list"), initialize()];
  return probe(launch, access, { posts: requests, inSession: (headers) => post("tools/list", {}, headers) }, signal);
}

/** The server's answer to the opening request of whichever era it speaks, with the login if there is one. */
export function probeHandshake(launch: RemoteLaunch, access: HttpAccess, signal?: AbortSignal): Promise<Response> {
  return probe(
    launch,
    access,
    { login: access.credentials, posts: [initialize(), modernPost("server/discover")] },
    signal,
  );
}

function initialize(): RequestInit {
  return post("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: clientInfo() });
}

function modernPost(method: string): RequestInit {
  return post(method, { _meta: envelope({}) }, { "mcp-protocol-version": MODERN_PROTOCOL });
}

function post(method: string, params: object, headers = {}): RequestInit {
  const accept = "application/json, text/event-stream";
  return {
    method: "POST",
    headers: { ...headers, accept, "content-type": "application/json", "mcp-method": method },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  };
}

/** Gives the status and headers of the first request that the server understands, or else of the first. */
async function probe(
  launch: RemoteLaunch,
  { http, ...listeners }: Access,
  { login, posts, inSession }: ProbeRequests,
  signal: AbortSignal | undefined,
): Promise<Response> {
  let last: Response | undefined;
  const watched: typeof http.fetchServer = async (url, init) => {
    last = await http.fetchServer(url, init);
    return last;
  };
  const fetch = authorizedFetch(watched, launch, login, listeners);
  const deadline = AbortSignal.timeout(launch.timeouts.startup);
  const send = async (init: RequestInit) => {
    const stop = signal ? AbortSignal.any([signal, deadline]) : deadline;
    const response = await fetch(launch.url, { ...init, signal: stop }).catch((error: unknown) => {
      if (signal?.aborted) throw cancelled();
      if (deadline.aborted) throw timedOut("no answer within", launch.timeouts.startup, "startup");
      // Here a refusal is an answer like any other.
      if (last && error instanceof HostError && error.details.httpStatus === last.status && last.status >= 401)
        return last;
      throw error;
    });
    await response.body?.cancel().catch(() => {});
    return response;
  };

  let first: Response | undefined;
  for (const request of launch.transport === "sse" ? [EVENT_STREAM] : [...posts, EVENT_STREAM]) {
    let response = await send(request);
    const session = response.headers.get("mcp-session-id");
    if (session) {
      const headers = { "mcp-session-id": session };
      if (response.ok && inSession) response = await send(inSession(headers));
      await send({ method: "DELETE", headers }).catch(() => {});
    }
    if (!NOT_UNDERSTOOD.includes(response.status)) return response;
    first ??= response;
  }
  return first as Response;
}
