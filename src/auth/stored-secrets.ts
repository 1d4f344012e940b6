import { isObject } from "../base/json.js";
import { keychainStore } from "./keychain.js";
import { systemKeychain } from "./system-keychain.js";

/** Not the logins' service, so that no placeholder can read a login. */
const SERVICE = "mcpmoor-secrets";

/** The values that `mcp secret` keeps in the system keychain, by name. */
export class StoredSecrets {
  private readonly store = keychainStore(systemKeychain(SERVICE, "use {env:NAME} or {cmd:COMMAND} instead"));

  async get(name: string): Promise<string | undefined> {
    const item = await this.store.get(name);
    return isObject(item) && typeof item.value === "string" ? item.value : undefined;
  }

  async names(): Promise<string[]> {
    const items = await this.store.all();
    return items.flatMap((item) => (isObject(item) && typeof item.name === "string" ? item.name : [])).sort();
  }

  set(name: string, value: string): Promise<void> {
    return this.store.put(name, { name, value });
  }

  remove(name: string): Promise<void> {
    return this.store.put(name, undefined);
  }
}
