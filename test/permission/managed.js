import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { BIN, sandbox } from "../support/sandbox.js";

const UNSHARE = ["--map-root-user", "--mount"];

export const hasMountNamespace =
  spawnSync("unshare", [...UNSHARE, "mount", "-t", "tmpfs", "none", "/etc"]).status === 0;

/** A sandbox whose commands see a folder of its own as /etc. */
export function managedSandbox(managed) {
  const box = sandbox();
  const etc = join(box.root, "etc");
  mkdirSync(etc);
  box.node = (args) => [
    "unshare",
    ...UNSHARE,
    "sh",
    "-c",
    'mount --bind "$0" /etc && exec "$@"',
    etc,
    process.execPath,
    ...args,
  ];
  box.start = (args, options) => box.spawn("unshare", box.node([BIN, ...args]).slice(1), options);
  box.managed = (content, name = "mcpmoor/mcpmoor.json") => box.write(join(etc, name), content);
  if (managed) box.managed(managed);
  return box;
}
