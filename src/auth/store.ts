import { existsSync } from "node:fs";
import { join } from "node:path";
import { HostError } from "../base/errors.js";
import { fingerprint, isObject } from "../base/json.js";
import type { Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";
import { keychainStore } from "./keychain.js";
import { type LoginKey, type LoginRecord, recordSchema, secretsOf, type TokenStore } from "./record.js";
import { systemKeychain } from "./system-keychain.js";

export function loginFile({ data }: Places): string {
  return join(data, "mcp-auth.json");
}

/** Logins by name and URL together. Reading takes no lock. */
export class LoginStore {
  private readonly tokenStore: TokenStore;

  constructor(
    private readonly places: Places,
    private readonly onSecret: (secret: string) => void,
  ) {
    const kind = places.env.MCPMOOR_AUTH_STORE?.trim().toLowerCase() || "file";
    if (kind !== "file" && kind !== "keychain") {
      throw new HostError("config", `MCPMOOR_AUTH_STORE is "${kind}".`, { hint: 'Set it to "file" or "keychain".' });
    }
    this.tokenStore =
      kind === "file"
        ? fileStore(loginFile(places))
        : keychainStore(systemKeychain("mcpmoor", "unset MCPMOOR_AUTH_STORE to keep logins in a private file"));
  }

  async read(key: LoginKey): Promise<LoginRecord | undefined> {
    const record = this.parse(await this.tokenStore.get(idOf(key)));
    return record?.serverUrl === key.serverUrl ? record : undefined;
  }

  async all(): Promise<LoginRecord[]> {
    return (await this.tokenStore.all()).flatMap((stored) => this.parse(stored) ?? []);
  }

  /** The only way to write: `work` gets the record as it is once this login's lock is held. */
  async locked<T>(
    key: LoginKey,
    work: (current: LoginRecord | undefined, save: (next: LoginRecord | undefined) => Promise<void>) => Promise<T>,
  ): Promise<T> {
    const { withFileLock } = await import("../base/file-lock.js");
    const id = idOf(key);
    return withFileLock(join(this.places.data, "locks", fingerprint(id)), async () =>
      work(await this.read(key), (next) => this.tokenStore.put(id, next && recordSchema.parse(next))),
    );
  }

  /** A sentence that names the file, if one was damaged and has now been set aside. */
  async repair(): Promise<string | undefined> {
    const path = await this.tokenStore.setAsideIfDamaged();
    return path && `The file of logins was damaged, and is set aside as ${path}.`;
  }

  /** One unreadable record costs only its own login. */
  private parse(stored: unknown): LoginRecord | undefined {
    const { data: record } = recordSchema.safeParse(stored);
    for (const secret of record ? secretsOf(record) : []) this.onSecret(secret);
    return record;
  }
}

/** A keychain shows its ids, and a URL may hold a key. A program's token must not displace a person's login. */
function idOf({ name, serverUrl, machine }: LoginKey): string {
  return `${name}@${fingerprint(serverUrl)}${machine ? "+machine" : ""}`;
}

function fileStore(path: string): TokenStore {
  const file = new StateFile(path, {
    version: 1,
    parse: ({ logins }) => (isObject(logins) ? { logins } : undefined),
  });
  return {
    get: async (id) => file.read()?.logins[id],
    all: async () => Object.values(file.read()?.logins ?? {}),
    put: async (id, record) => void (await file.update((now) => ({ logins: { ...now?.logins, [id]: record } }))),
    setAsideIfDamaged: async () =>
      existsSync(path) && !file.read() ? file.update((now) => now ?? { logins: {} }) : undefined,
  };
}
