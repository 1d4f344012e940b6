import type * as Keyring from "@napi-rs/keyring";
import { HostError, messageOf } from "../base/errors.js";

/** A keychain's items, by name. */
export interface Keychain {
  /** In UTF-16 code units. */
  longestItem: number;
  get(name: string): Promise<string | null | undefined>;
  all(): Promise<string[]>;
  set(name: string, text: string): Promise<void>;
  delete(name: string): Promise<unknown>;
}

/** The items of one service. `otherwise` is the advice for someone who has no keychain. */
export function systemKeychain(service: string, otherwise: string): Keychain {
  // Left to itself, Linux falls back to the kernel's keyring, which a restart empties.
  const item = ({ AsyncEntry }: typeof Keyring, name: string) =>
    new AsyncEntry(service, name, { linux: { store: "secret-service" } });
  const withKeyring = async <T>(work: (keyring: typeof Keyring) => Promise<T>): Promise<T> => {
    try {
      return await work(await import("@napi-rs/keyring"));
    } catch (cause) {
      throw new HostError("storage", `The system keychain cannot be used: ${messageOf(cause).split("\n")[0]}`, {
        cause,
        hint: `Unlock it (on Linux, run a Secret Service such as gnome-keyring), or ${otherwise}.`,
      });
    }
  };
  return {
    // Windows holds 2,560 bytes of UTF-16 in an item.
    longestItem: process.platform === "win32" ? 1280 : Infinity,
    get: (name) => withKeyring((keyring) => item(keyring, name).getPassword()),
    all: async () =>
      (await withKeyring((keyring) => keyring.findCredentialsAsync(service))).map(({ password }) => password),
    set: (name, text) => withKeyring((keyring) => item(keyring, name).setPassword(text)),
    delete: (name) => withKeyring((keyring) => item(keyring, name).deleteCredential()),
  };
}
