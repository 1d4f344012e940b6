import { registryAddress } from "../../registry/address.js";
import { RegistryClient } from "../../registry/client.js";
import type { Context } from "../context.js";

/** A client that is closed when the command ends. */
export async function openRegistry(context: Context): Promise<RegistryClient> {
  const { places, io, snapshotOptions } = context;
  const registry = new RegistryClient(await registryAddress(places), {
    env: places.env,
    signal: io.signal,
    timeoutMs: snapshotOptions.timeoutMs,
    tap: context.tapFor("registry"),
  });
  context.onClose(() => registry.close());
  return registry;
}
