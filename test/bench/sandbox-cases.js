import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { root } from "../../scripts/bundle-options.js";
import { connect } from "../support/rpc.js";
import { row } from "./command-cases.js";
import { rates } from "./gateway-cases.js";
import { inTurns } from "./measure.js";
import { scripted, within } from "./workspace.js";

const MEMORY = "@modelcontextprotocol/server-memory";

/** The same command with each of these sandboxes. The floor has none. */
function configure(space, command, sandboxes) {
  const entries = Object.entries({ floor: false, ...sandboxes });
  const mcp = entries.map(([name, sandbox]) => [name, { type: "local", command, sandbox }]);
  space.write("mcpmoor.json", { mcp: Object.fromEntries(mcp) });
  return (commandFor) => Object.fromEntries(entries.map(([name]) => [name, commandFor(name)]));
}

export const SANDBOX_CASES = {
  sandbox: () =>
    within({}, {}, async (space) => {
      execFileSync("git", ["init", "--quiet"], space.command([]));
      const each = configure(space, scripted(), {
        empty: true,
        repository: { write: ["."] },
        network: { network: "public" },
      });
      const call = (name) =>
        space.mcp(["call", `${name}_echo`, "text=hello", "--trust"], (output) => output === "hello\n");
      const starts = row("start, one call and stop", "ms", await inTurns(each(call), 41));
      const { floor, empty } = each((name) => () => connect(space.mcp(["serve", name, "--trust"])));
      return [starts, ...(await rates("stdio", { floor, empty }))];
    }),

  /** Its first round, which is not counted, downloads the package. */
  npx: () =>
    within({}, {}, async (space) => {
      const { version } = JSON.parse(readFileSync(`${root}node_modules/${MEMORY}/package.json`, "utf8"));
      const each = configure(space, ["npx", "-y", `${MEMORY}@${version}`], { confined: true });
      const list = (name) => {
        const command = space.mcp(["list", name, "--trust", "--timeout", "100000"], (output) =>
          output.includes("connected"),
        );
        const network = Object.entries(process.env).filter(([key]) =>
          /^(NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY)$/i.test(key),
        );
        return { ...command, env: { ...command.env, ...Object.fromEntries(network), npm_config_offline: "false" } };
      };
      return [row("list of a pinned npx server", "ms", await inTurns(each(list), 11))];
    }),
};
