import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findPlaces } from "../../src/base/places.js";
import { loadConfig } from "../../src/config/load.js";
import { Snapshot } from "../../src/host/snapshot.js";
import { Verdicts } from "../../src/routing/verdicts.js";
import { ROOT } from "../support/sandbox.js";

export const APP =
  { darwin: "~/Library/Application Support", win32: "~/AppData/Roaming" }[process.platform] ?? "~/.config";
export const OWN_USER_FILE = "~/.config/mcpmoor/mcpmoor.json";
/** Hosts whose fixture is the user's file. */
const USER_FOLDERS = {
  "claude-desktop": `${APP}/Claude`,
  windsurf: "~/.codeium/windsurf",
  cline: "~/.cline/data/settings",
  copilot: "~/.copilot",
};

export const placesOf = (box, { env, cwd = "." } = {}) => findPlaces(box.path(cwd), { ...box.env, ...env });

/** The merged config in this process, with its servers by name as `named`. */
export async function load(box, { env, cwd, ...options } = {}) {
  const config = await loadConfig(placesOf(box, { env, cwd }), options);
  return { ...config, named: Object.fromEntries(config.servers.map((entry) => [entry.name, entry])) };
}

/** The verdict on each tool, which is given as "SERVER TOOL". */
export async function actions(box, tools, { env, cwd, ...options } = {}) {
  const verdicts = new Verdicts(await Snapshot.take(placesOf(box, { env, cwd }), { trust: true, ...options }));
  return tools.map((pair) => {
    const [server, name] = pair.split(" ");
    const id = `${server}_${name}`.replace(/[.:]/g, "_");
    return verdicts.forTool({ id, plainId: id, server, name }, undefined).action;
  });
}

export const local = (...command) => ({ type: "local", command });
export const remote = (url, rest) => ({ type: "remote", url, ...rest });

/** Puts the scripted server at server.mjs in the project. */
export function addServerScript(box) {
  return box.write("server.mjs", `import "${pathToFileURL(join(ROOT, "fixtures/servers/scripted.js"))}";\n`);
}

/** Copies one of fixtures/configs to where its host keeps it, and gives the files. */
export function useFixture(box, name, change = (text) => text) {
  const folder = join(ROOT, "fixtures/configs", name);
  addServerScript(box);
  return readdirSync(folder, { recursive: true })
    .filter((file) => statSync(join(folder, file)).isFile())
    .map((file) => box.write(`${USER_FOLDERS[name] ?? "."}/${file}`, change(readFileSync(join(folder, file), "utf8"))));
}
