import { chmodSync } from "node:fs";
import { delimiter } from "node:path";
import { onTestFinished } from "vitest";
import { startRegistry } from "../../fixtures/servers/registry.js";
import { sandbox } from "../support/sandbox.js";
import { scripted } from "../support/servers.js";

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

export const npmPackage = (rest = {}) => ({
  registryType: "npm",
  identifier: "@example/weather",
  version: "1.2.3",
  transport: { type: "stdio" },
  ...rest,
});

/** Puts a shell script on the PATH, in place of an outside program. */
export function program(box, name, script) {
  chmodSync(box.write(`~/programs/${name}`, `#!/bin/sh\n${script}\n`), 0o755);
  box.env.PATH = [box.path("~/programs"), box.env.PATH].join(delimiter);
}

/** A runner that starts a server with the tools of the version in its arguments. Each start is a line of ~/starts. */
export function runner(box, name, toolsByVersion) {
  const cases = Object.entries(toolsByVersion).map(([version, tools]) => {
    const words = scripted({ tools }).command.map((word) => `'${word}'`);
    return `*[@:=]${version}*) exec ${words.join(" ")};;`;
  });
  program(box, name, `echo "$*" >> ${box.path("~/starts")}\ncase "$*" in ${cases.join("\n")} esac\nexit 1`);
}
