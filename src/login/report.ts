import { canRenew, type LoginRecord, type LoginStatus, statusOf } from "../auth/record.js";

/** What may be shown of a login. */
export interface LoginReport {
  name: string;
  /** The URL as it was written. */
  target: string;
  status: LoginStatus;
  /** When the access token expires, in ISO 8601. */
  expiresAt?: string;
  /** An expired access token is replaced without the user. */
  renews: boolean;
  scope?: string;
  issuer?: string;
}

export function reportOf({ name, target }: Pick<LoginReport, "name" | "target">, record?: LoginRecord): LoginReport {
  const status = statusOf(record);
  if (!record?.tokens) return { name, target, status, renews: false };
  const { tokens, requestedScope, issuer } = record;
  return {
    name,
    target,
    status,
    expiresAt: tokens.expiresAt === undefined ? undefined : new Date(tokens.expiresAt * 1000).toISOString(),
    renews: canRenew(record),
    scope: tokens.scope ?? requestedScope,
    issuer,
  };
}

export function isUsable({ status, renews }: LoginReport): boolean {
  return status === "authenticated" || renews;
}
