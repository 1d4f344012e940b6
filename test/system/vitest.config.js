import { defineConfig } from "vitest/config";
import shared from "../../vitest.config.js";

/** Tests that need Chromium, D-Bus, gnome-keyring and pass, on the PATH. */
export default defineConfig({ ...shared, test: { ...shared.test, include: ["test/system/*.system.js"] } });
