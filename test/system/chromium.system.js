import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { expect, test } from "vitest";
import { oidcWorld } from "../auth/world.js";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

test("a login through Chromium ends on the success page, and its token works", async () => {
  const { box, begin, whoami } = await oidcWorld();
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, headless: true, args: FLAGS, env: box.env });
  box.beforeRemoval(() => browser.close());

  const { url, done } = await begin();
  const page = await browser.newPage();
  await page.goto(url);
  // This provider gives a refresh token only after the second round, which asks for consent.
  for (let round = 1; round <= 2; round++) {
    const asked = page.url();
    await page.getByRole("textbox").fill("grace");
    await page.getByRole("button", { name: "Allow" }).click();
    await page.waitForURL((now) => now.href !== asked);
  }
  expect(await page.getByRole("heading").textContent()).toBe("Login successful");
  expect((await done).code).toBe(0);
  expect(await whoami()).toBe("grace");
});
