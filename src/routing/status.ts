import type { ErrorCode, HostError } from "../base/errors.js";
import type { ServerEntry } from "../config/model.js";
import type { AllLists } from "../pool/list-store.js";
import type { ListedServer } from "./catalog.js";

export type Unavailability =
  "blocked" | "disabled" | "failed" | "needs_auth" | "needs_client_registration" | "pending_approval";

export interface Unavailable {
  entry: ServerEntry;
  status: Unavailability;
  error: HostError;
}

export interface ConnectedState extends ListedServer {
  status: "connected";
  /** Present when `list` is a stored one, and the server need not be running: its other lists. */
  stored?: AllLists["offerings"];
}

/** One bad server is data, never an exception. */
export type ServerState = ConnectedState | Unavailable;

const STATUS_BY_CODE: Partial<Record<ErrorCode, Unavailability>> = {
  blocked: "blocked",
  disabled: "disabled",
  needs_auth: "needs_auth",
  insufficient_scope: "needs_auth",
  needs_client_registration: "needs_client_registration",
  pending_approval: "pending_approval",
};

export function unavailable(entry: ServerEntry, error: HostError): Unavailable {
  return { entry, status: STATUS_BY_CODE[error.code] ?? "failed", error: error.with({ server: entry.name }) };
}
