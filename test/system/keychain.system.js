import { expect, test } from "vitest";
import { STORE, scriptedWorld } from "../auth/world.js";
import { startKeyring } from "./keyring.js";

test("a login is kept, refreshed, listed and deleted in gnome-keyring, and never in a file", async () => {
  const { box, provider, logIn, whoami } = await scriptedWorld();
  const itemOf = await startKeyring(box);
  const env = { MCPMOOR_AUTH_STORE: "keychain" };
  const stored = () => itemOf("mcpmoor");

  expect((await logIn(["app"], { env })).code).toBe(0);
  const first = JSON.parse(await stored());
  expect(provider.grantOf(first.tokens.accessToken).user).toBe("ada");
  provider.dropAccessTokens();
  expect(await whoami("app", { env })).toBe("ada");
  expect(JSON.parse(await stored()).tokens.refreshToken).not.toBe(first.tokens.refreshToken);
  expect((await box.run(["auth", "list"], { env })).stdout).toContain("✓ app authenticated");
  expect(box.exists(STORE)).toBe(false);

  expect((await box.run(["logout", "app"], { env })).stdout).toContain("revoked");
  expect(await stored()).toBe("");
});
