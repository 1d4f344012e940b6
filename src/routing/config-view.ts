import type { Places } from "../base/places.js";
import type { LockedServer } from "../catalog/lock-file.js";
import type { Config, ServerEntry } from "../config/model.js";
import type { Launch } from "../connect/launch.js";
import type { Policy } from "../permission/policy.js";
import type { Approvals } from "../trust/approvals.js";

/** What routing and requests read of the host's snapshot. */
export interface ConfigView {
  readonly places: Places;
  readonly config: Config;
  /** The config's servers, without those that this front leaves out. */
  readonly servers: ServerEntry[];
  readonly approvals: Approvals;
  readonly policy: Policy;
  /** The project's rules differ from the approved ones, and so only tighten. */
  readonly hasUnapprovedRules: boolean;
  /** Throws when there is no such server. */
  entry(name: string): ServerEntry;
  /** Throws why the server may not be used. */
  launch(entry: ServerEntry): Launch;
  isPending(entry: ServerEntry): boolean;
  locked(entry: ServerEntry): { path: string; server: LockedServer } | undefined;
}
