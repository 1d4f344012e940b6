import type { JsonObject } from "../base/json.js";

export const OFFLINE_ACCESS = "offline_access";

export function offersOfflineAccess({ scopes_supported: offered }: JsonObject): boolean {
  return Array.isArray(offered) && offered.includes(OFFLINE_ACCESS);
}

export function scopeList(...scopes: (string | undefined)[]): string[] {
  return [...new Set(scopes.flatMap((scope) => scope?.split(/\s+/) ?? []).filter(Boolean))];
}

export function scopeUnion(...scopes: (string | undefined)[]): string | undefined {
  return scopeList(...scopes).join(" ") || undefined;
}

export function withoutOfflineAccess(scope: string | undefined): string | undefined {
  return scopeUnion(...scopeList(scope).filter((name) => name !== OFFLINE_ACCESS));
}

export function covers(scope: string | undefined, needed: string | undefined): boolean {
  const held = scopeList(scope);
  return scopeList(needed).every((name) => held.includes(name));
}
