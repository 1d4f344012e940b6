import fc from "fast-check";
import { expect, test } from "vitest";
import { keychainStore } from "../../src/auth/keychain.js";

/** A keychain in memory with the limits of Windows: 1,280 units of well-formed UTF-16 an item. */
function windowsKeychain() {
  const items = new Map();
  const keychain = {
    longestItem: 1280,
    get: async (name) => items.get(name),
    all: async () => [...items.values()],
    async set(name, text) {
      if (text.length > 1280 || !text.isWellFormed() || keychain.isFull?.()) throw new Error("Refused");
      items.set(name, text);
    },
    delete: async (name) => items.delete(name),
  };
  return { items, keychain, store: keychainStore(keychain) };
}

const login = (letter, length = 3000) => ({ tokens: { accessToken: letter.repeat(length) } });

test("logins of any length come back whole, and leave nothing behind", async () => {
  const text = fc.string({ unit: "binary", maxLength: 2500, size: "max" });
  const property = fc.asyncProperty(fc.array(text, { maxLength: 4 }), async (tokens) => {
    const { items, store } = windowsKeychain();
    for (const token of tokens) {
      await store.put("app", { token });
      expect(await store.get("app")).toMatchObject({ token });
      expect((await store.all()).filter(Boolean)).toMatchObject([{ token }]);
    }
    await store.put("app", undefined);
    expect(items.size).toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("a save that fails halfway leaves the old login", async () => {
  const { items, keychain, store } = windowsKeychain();
  await store.put("app", login("a"));
  const before = new Map(items);
  keychain.isFull = () => items.size > before.size;
  await expect(store.put("app", login("b"))).rejects.toThrow("Refused");
  expect(items).toEqual(before);
});

test("a read that a save overtakes gives the new login", async () => {
  const { keychain, store } = windowsKeychain();
  await store.put("app", login("a"));
  const { get } = keychain;
  keychain.get = async (name) => {
    keychain.get = get;
    const old = await get(name);
    await store.put("app", login("b"));
    return old;
  };
  expect(await store.get("app")).toMatchObject(login("b"));
});

test("a login that fits is one item, in the format of 0.1.0", async () => {
  const { items, store } = windowsKeychain();
  await store.put("app", login("a", 3));
  expect([...items]).toEqual([["app", '{"version":1,"tokens":{"accessToken":"aaa"}}']]);
});
