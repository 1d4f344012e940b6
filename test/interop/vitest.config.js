import { defineConfig } from "vitest/config";
import shared from "../../vitest.config.js";

/** Tests against servers and clients that are built on the official SDKs of other languages. */
export default defineConfig({
  ...shared,
  test: {
    ...shared.test,
    include: ["test/interop/*.interop.js"],
    testTimeout: 120_000,
    // The first run installs the outside programs.
    hookTimeout: 600_000,
  },
});
