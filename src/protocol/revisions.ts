/** The one revision that has no `initialize`: each request carries its own version and capabilities. */
export const MODERN_PROTOCOL = "2026-07-28";
export const NEWEST_LEGACY_PROTOCOL = "2025-11-25";
/** Newest first. Revisions are dates, so they compare as text. */
export const LEGACY_PROTOCOLS = [NEWEST_LEGACY_PROTOCOL, "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"];

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";
export const APPS_EXTENSION = "io.modelcontextprotocol/ui";
export const SKILLS_EXTENSION = "io.modelcontextprotocol/skills";

/** The statuses of a task that has ended. */
export const TASK_ENDINGS: unknown[] = ["completed", "failed", "cancelled"];

/** The protocol's own keys in `_meta`. */
export const META = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
  relatedTask: "io.modelcontextprotocol/related-task",
} as const;

export const RPC_CODES = {
  parseError: -32_700,
  invalidRequest: -32_600,
  methodNotFound: -32_601,
  invalidParams: -32_602,
  internalError: -32_603,
  /** Before 2026-07-28. */
  resourceNotFound: -32_002,
  headerMismatch: -32_020,
  missingCapability: -32_021,
  unsupportedVersion: -32_022,
  /** Before 2026-07-28. */
  urlElicitationRequired: -32_042,
} as const;
