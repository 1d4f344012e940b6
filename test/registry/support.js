import { onTestFinished } from "vitest";
import { startRegistry } from "../../fixtures/servers/registry.js";
import { sandbox } from "../support/sandbox.js";

export const OWN_CONFIG = "~/.config/mcpmoor/mcpmoor.json";

export const listing = (name, rest = {}) => ({ name, description: "A server", version: "1.0.0", ...rest });

export async function standIn(servers, options) {
  const registry = await startRegistry(servers, options);
  onTestFinished(registry.close);
  return registry;
}

/** A home whose registry is a stand-in with these servers. */
export async function withRegistry(servers, options) {
  const box = sandbox();
  const registry = await standIn(servers, options);
  box.write(OWN_CONFIG, { registry: registry.url });
  return { box, registry };
}
