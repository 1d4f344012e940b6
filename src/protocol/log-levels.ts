import type { LoggingLevel } from "@modelcontextprotocol/client";

/** The least severe first. */
const LEVELS: unknown[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

export function asLogLevel(value: unknown): LoggingLevel | undefined {
  return LEVELS.includes(value) ? (value as LoggingLevel) : undefined;
}

/** Any level is enough when no least one is set. */
export function isLoudEnough(level: unknown, least: LoggingLevel | undefined): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(least);
}
