import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { hostWorld } from "./host-world.js";
import { STORE } from "./world.js";

/** Written by `mcp auth` of release 0.1.0, for the entries below. */
const WRITTEN = readFileSync(new URL("../../fixtures/oauth/logins-0.1.0.json", import.meta.url), "utf8");
const ENTRIES = {
  registered: undefined,
  configured: { clientId: "ours", clientSecret: "made-up-secret" },
  program: { grantType: "client_credentials", clientId: "robot", clientSecret: "made-up-secret", scope: "read" },
};
const idOf = (url) => createHash("sha256").update(JSON.stringify(url)).digest("hex").slice(0, 16);

/** The file with nothing changed but its two ports, and the part of each id that follows from the URL. */
async function upgradedWorld() {
  const world = await hostWorld({ provider: { clients: { ours: "made-up-secret", robot: "made-up-secret" } } });
  const { box, provider, server } = world;
  const logins = Object.values(JSON.parse(WRITTEN).logins);
  const [{ serverUrl, issuer, clientInfo }] = logins;
  const moved = { [serverUrl]: server.url, [issuer]: provider.origin, [idOf(serverUrl)]: idOf(server.url) };
  box.write(
    STORE,
    WRITTEN.replace(new RegExp(Object.keys(moved).join("|"), "g"), (old) => moved[old]),
  );
  const entries = Object.entries(ENTRIES).map(([name, oauth]) => [name, { ...server.entry, oauth }]);
  box.userConfig({ mcp: Object.fromEntries(entries) });
  provider.clients.set(clientInfo.clientId, undefined);
  for (const { name, tokens } of logins) provider.adopt(tokens, { user: name });
  const host = await world.open();
  const users = () => Promise.all(Object.keys(ENTRIES).map((name) => world.callOn(host, `${name}_whoami`)));
  return { ...world, users };
}

test("the tokens that 0.1.0 stored are used as they are", async () => {
  const { provider, users, age } = await upgradedWorld();
  age(3000);
  expect(await users()).toEqual(["registered", "configured", "program"]);
  expect(provider.requests).toEqual([]);
});

test("the logins that 0.1.0 stored are renewed, also client credentials whose entry names no issuer", async () => {
  const { provider, users, age } = await upgradedWorld();
  age();
  expect(await users()).toEqual(["registered", "configured", "robot"]);
  expect(provider.sent("/token")).toHaveLength(3);
});

test("a login that 0.1.0 stored is revoked by logout", async () => {
  const { box } = await upgradedWorld();
  expect((await box.json(["logout", "configured"])).json).toMatchObject({ loggedOut: true, revoked: true });
});
