import { rmSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { limitOf, partsFit } from "../../src/output/limit.js";
import { Pages } from "../../src/output/pages.js";
import { sandbox } from "../support/sandbox.js";

test("the pages are each within the limit, and together are the file", async () => {
  const box = sandbox();
  const pages = new Pages();
  const unit = fc.constantFrom("a", "\n", "é", "😀", "\ufeff", "b".repeat(30));
  const limits = fc.record({ lines: fc.integer({ min: 2, max: 9 }), bytes: fc.integer({ min: 164, max: 260 }) });
  const property = fc.asyncProperty(fc.string({ unit, maxLength: 60, size: "max" }), limits, async (whole, limit) => {
    let joined = "";
    for (let uri = pages.publish(box.write("saved", whole), "a"); uri; ) {
      const { contents, _meta } = await pages.read(uri, "a", limit);
      expect(partsFit(contents, "contents", limit)).toBe(true);
      joined += contents[0].text;
      uri = contents[1]?.text.split(" ").at(-1);
      expect(_meta?.["mcpmoor/nextPage"]).toBe(uri);
    }
    expect(joined).toBe(whole);
  });
  await fc.assert(property, { seed: 61, numRuns: 60 });
});

test("an address that was not given to this client is refused", async () => {
  const pages = new Pages();
  const uri = pages.publish(sandbox().write("saved", "é"), "a");
  const starts = ["1", "3", "-1", "x"].map((start) => [uri.replace(/0$/, start), "a"]);
  for (const [address, client] of [[uri, "b"], [uri.replace(/\w{32}/, "0".repeat(32)), "a"], ...starts])
    await expect(pages.read(address, client, limitOf()), address).rejects.toMatchObject({ code: "unknown_name" });
});

test("a saved file that is gone, or replaced by a link, is not read", async () => {
  const box = sandbox();
  const pages = new Pages();
  const file = box.write("saved", "public");
  const secret = box.write("private", "secret");
  const uri = pages.publish(file, "a");
  rmSync(file);
  await expect(pages.read(uri, "a", limitOf())).rejects.toMatchObject({ code: "unknown_name" });
  symlinkSync(secret, file);
  await expect(pages.read(uri, "a", limitOf())).rejects.toMatchObject({ code: "unknown_name" });
});
