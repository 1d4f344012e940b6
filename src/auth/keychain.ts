import { randomBytes } from "node:crypto";
import { HostError } from "../base/errors.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import type { TokenStore } from "./record.js";
import type { Keychain } from "./system-keychain.js";

/** An item holds a whole login, or else names the items that hold its parts. */
const VERSION = { whole: 1, split: 2 };
/** A part begins with its save's id and a colon, so that it can never be read as a login. */
const PART_PREFIX_LENGTH = 9;
const MOST_READS = 3;

/** One keychain item for each login or secret, and more for one that does not fit in one. */
export function keychainStore(keychain: Keychain): TokenStore {
  const assemble = async (item: unknown) => {
    if (!isObject(item) || item.version !== VERSION.split) return item;
    const parts = await Promise.all(partNames(item).map((name) => keychain.get(name)));
    return parseJson(parts.map((part) => part?.slice(PART_PREFIX_LENGTH) ?? "\0").join(""));
  };
  return {
    async get(id) {
      // Reading takes no lock, so a save may remove the parts of the item that was just read.
      for (let reads = 1; ; reads++) {
        const item = decode(await keychain.get(id));
        const record = await assemble(item);
        if (record !== undefined || item === undefined || reads === MOST_READS) return record;
      }
    },
    all: async () => Promise.all((await keychain.all()).map((text) => assemble(decode(text)))),
    async put(id, record) {
      const replaced = partNames(decode(await keychain.get(id)));
      if (record) await save(keychain, id, record);
      else await keychain.delete(id);
      for (const name of replaced) await keychain.delete(name);
    },
    setAsideIfDamaged: async () => undefined,
  };
}

/** Parts get new names and the login's own item is written last, so a save that fails leaves the old login whole. */
async function save(keychain: Keychain, id: string, record: JsonObject): Promise<void> {
  const whole = JSON.stringify({ version: VERSION.whole, ...record });
  if (whole.length <= keychain.longestItem) return keychain.set(id, whole);
  // A cut between the halves of a character would spoil both parts.
  const text = whole.replace(/[\ud800-\udfff]/g, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  const size = keychain.longestItem - PART_PREFIX_LENGTH;
  const saveId = randomBytes(4).toString("hex");
  const item = { version: VERSION.split, prefix: `${id}#${saveId}`, parts: Math.ceil(text.length / size) };
  const names = partNames(item);
  try {
    for (const [at, name] of names.entries())
      await keychain.set(name, `${saveId}:${text.slice(at * size, (at + 1) * size)}`);
    await keychain.set(id, JSON.stringify(item));
  } catch (error) {
    await Promise.allSettled(names.map((name) => keychain.delete(name)));
    throw error;
  }
}

function partNames(item: unknown): string[] {
  if (!isObject(item) || item.version !== VERSION.split) return [];
  return Array.from({ length: Number(item.parts) }, (_, at) => `${item.prefix}.${at}`);
}

function decode(text: string | null | undefined): unknown {
  const stored = parseJson(text ?? "");
  if (isObject(stored) && Number(stored.version) > VERSION.split) {
    throw new HostError("storage", "An item in the keychain was written by a newer mcpmoor.", {
      hint: "Upgrade mcpmoor.",
    });
  }
  return stored;
}
