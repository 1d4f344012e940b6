import { mkdirSync } from "node:fs";
import { expect } from "vitest";

/** A bus that starts no service by itself, so that the only keyring is the one that the test unlocks. */
const busConfig = (address) => `<busconfig>
  <type>session</type>
  <listen>${address}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>`;

/** Gives the sandbox a gnome-keyring of its own. Returns what reads an item's text by its service. */
export async function startKeyring(box) {
  const runtime = box.path("~/run");
  mkdirSync(runtime, { mode: 0o700 });
  const address = `unix:path=${runtime}/bus`;
  Object.assign(box.env, { DBUS_SESSION_BUS_ADDRESS: address, XDG_RUNTIME_DIR: runtime });
  const config = box.write("~/bus.conf", busConfig(address));
  const bus = box.spawn("dbus-daemon", ["--config-file", config, "--print-address"]);
  await expect.poll(() => bus.output.stdout).toContain(address);
  box.spawn("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], { input: "made-up" });
  const secretTool = (args, input = "") => box.spawn("secret-tool", args, { input }).done;
  await expect.poll(async () => (await secretTool(["store", "--label=ready", "is", "ready"], "yes")).code).toBe(0);
  return async (service) => (await secretTool(["lookup", "service", service])).stdout;
}
