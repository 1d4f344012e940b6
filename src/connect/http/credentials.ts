import type { Middleware } from "../../net/http-client.js";

/** The seam between HTTP and login: `connect` knows nothing else of OAuth. */
export interface Credentials {
  /** Changes when the user logs in or out, and so tells when what a connection has cached is someone else's. */
  identity(): Promise<string | undefined>;
  /** The access token for one request, and what puts it on that request. Undefined when there is no login. */
  authorization(): Promise<{ token: string; middleware: Middleware } | undefined>;
  /** The server answered 401 or 403. Resolves true to try again, false to report the status, or throws what to do. */
  refused(refusal: Refusal): Promise<boolean>;
  /** Resolves once it is safe to close the HTTP layer: a refresh that is cut off may lose the login. */
  settled(): Promise<void>;
}

export interface Refusal {
  response: Response;
  /** The access token that the request carried. */
  token: string | undefined;
  /** 1 for a request's first refusal. */
  attempt: number;
  /** The JSON-RPC method, if the request had one. */
  rpcMethod: string | undefined;
}
