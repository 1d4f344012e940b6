import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root } from "../../scripts/bundle-options.js";
import { installOutside, madeOnce, pythonWith } from "../../scripts/outside-tools.js";
import { run } from "./measure.js";

const node = process.execPath;
const QUIET_PEERS = {
  DO_NOT_TRACK: "1",
  FASTMCP_CHECK_FOR_UPDATES: "off",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  // OpenCode would otherwise install its plugin package in the background.
  npm_config_offline: "true",
};

export const bareNode = [node, "-e", "0"];
const reference = (name, ...args) => [
  node,
  `${root}node_modules/@modelcontextprotocol/server-${name}/dist/index.js`,
  ...args,
];
export const scripted = (options = {}) => [node, `${root}fixtures/servers/scripted.js`, JSON.stringify(options)];

export const threeServers = () => ({
  filesystem: reference("filesystem", "."),
  memory: reference("memory"),
  everything: reference("everything"),
});
export const twentyServers = () =>
  Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`s${at}`, Object.values(threeServers())[at % 3]]));

export function installPeers() {
  const crate = madeOnce("mcp-proxy-crate-0.6.0", (draft) => {
    const flags = ["--quiet", "--locked", "--no-default-features", "--root", draft];
    execFileSync("cargo", ["install", "mcp-proxy@0.6.0", ...flags], { stdio: ["ignore", 2, 2] });
  });
  const platform = `opencode-${process.platform}-${process.arch}`;
  return {
    mcporter: [node, join(installOutside("mcporter@0.12.3"), "mcporter/dist/cli.js")],
    opencode: [join(installOutside("opencode-ai@1.19.5"), platform, "bin/opencode")],
    npm: [node, join(installOutside("mcp-proxy@6.11.8"), "mcp-proxy/dist/bin/mcp-proxy.mjs")],
    python: pythonWith("fastmcp==4.2.8"),
    crate: [join(crate, "bin/mcp-proxy")],
  };
}

/** A temporary home and project, in which every contender is configured with the same servers. */
export function workspace(commands, { permission, keepAlive = false } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "bench-")));
  const cwd = join(home, "project");
  const env = { PATH: `${dirname(node)}:/usr/bin:/bin`, HOME: home, NO_COLOR: "1", ...QUIET_PEERS };
  const write = (name, content) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), typeof content === "string" ? content : JSON.stringify(content));
  };
  const each = (shape) => Object.fromEntries(Object.entries(commands).map(([name, command]) => [name, shape(command)]));
  write("opencode.json", { mcp: each((command) => ({ type: "local", command })), permission });
  const lifecycle = keepAlive ? "keep-alive" : "ephemeral";
  write("config/mcporter.json", {
    imports: [],
    mcpServers: each(([command, ...args]) => ({ command, args, cwd, lifecycle })),
  });
  const command = (argv, expect) => ({ argv, cwd, env, expect });
  return {
    home,
    write,
    command,
    mcp: (args, expect) => command([node, `${root}bin/mcp.js`, ...args], expect),
    floor: (args, expect) => command([node, `${root}test/bench/floor.cjs`, "opencode.json", ...args], expect),
    remove: () => rmSync(home, { recursive: true, force: true, maxRetries: 3 }),
  };
}

/** Does `work` in an approved workspace, and removes it. */
export async function within(commands, options, work) {
  const space = workspace(commands, options);
  try {
    await run(space.mcp(["trust", "--yes"]));
    return await work(space);
  } finally {
    space.remove();
  }
}
