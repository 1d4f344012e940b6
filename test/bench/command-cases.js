import { inTurns, run } from "./measure.js";
import { bareNode, scripted, threeServers, twentyServers, within, workspace } from "./workspace.js";

const mentions = (pattern, times) => (output) => output.match(pattern)?.length === times;
const hasNote = (output) => output.includes("a note");

export const row = (work, unit, medians, field = "ms") => ({
  work,
  unit,
  values: Object.fromEntries(Object.entries(medians).map(([name, measured]) => [name, measured[field]])),
});

function listCommands(space, peers, servers) {
  const allConnected = mentions(/connected/g, servers);
  return {
    floor: space.floor([], allConnected),
    mcpmoor: space.mcp(["list"], allConnected),
    mcporter: peers && space.command([...peers.mcporter, "list"], mentions(/\(\d+ tools/g, servers)),
    OpenCode: peers && space.command([...peers.opencode, "mcp", "list"], allConnected),
  };
}

function callCommands(space, peers) {
  space.write("note.txt", "a note");
  return {
    mcpmoor: space.mcp(["call", "filesystem_read_text_file", "path=note.txt"], hasNote),
    mcporter:
      peers && space.command([...peers.mcporter, "call", "filesystem.read_text_file", "path=note.txt"], hasNote),
  };
}

export const COMMAND_CASES = {
  help: (peers) =>
    within({}, {}, async (space) => {
      const commands = {
        floor: space.command(bareNode),
        mcpmoor: space.mcp(["--help"], (output) => output.includes("Usage")),
        mcporter: peers && space.command([...peers.mcporter, "--help"]),
        OpenCode: peers && space.command([...peers.opencode, "--help"]),
      };
      return [row("--help", "ms", await inTurns(commands, 21))];
    }),

  list: (peers) =>
    within(threeServers(), {}, async (space) => [
      row("list, 3 servers", "ms", await inTurns(listCommands(space, peers, 3), 21)),
      row(
        "peak memory of list",
        "MB",
        await inTurns(listCommands(space, peers, 3), 3, { watchMemory: true }),
        "megabytes",
      ),
    ]),

  crowd: (peers) =>
    within(twentyServers(), {}, async (space) => [
      row("list, 20 servers", "ms", await inTurns(listCommands(space, peers, 20), 7)),
    ]),

  cold: (peers) =>
    within(threeServers(), {}, async (space) => {
      const floor = space.floor(["filesystem", "read_text_file", '{"path":"note.txt"}'], hasNote);
      return [row("cold call", "ms", await inTurns({ floor, ...callCommands(space, peers) }, 61))];
    }),

  warm: (peers) =>
    within(threeServers(), { keepAlive: true }, async (space) => {
      const daemons = async (verb) => {
        await run(space.mcp(["daemon", verb]));
        if (peers) await run(space.command([...peers.mcporter, "daemon", verb]));
      };
      try {
        await daemons("start");
        return [
          row("warm call", "ms", await inTurns({ floor: space.command(bareNode), ...callCommands(space, peers) }, 41)),
        ];
      } finally {
        await daemons("stop");
      }
    }),

  /** Here the floor is ourselves, on a tenth of the size. */
  async scale() {
    const sized = (tenths) => {
      const kinds = [(at) => `s_tool_${at * 7}`, (at) => `s_tool_${at}?`, (at) => `*_${at}_x*`];
      const permission = Object.fromEntries(
        Array.from({ length: 100 * tenths }, (_, at) => [kinds[at % 3](at), "ask"]),
      );
      const space = workspace({ s: scripted({ toolsFile: "tools.json" }), big: scripted() }, { permission });
      const inputSchema = { type: "object", properties: { path: { type: "string" }, limit: { type: "integer" } } };
      space.write(
        "tools.json",
        Array.from({ length: 1000 * tenths }, (_, at) => ({
          name: `tool_${at}`,
          description: `Does job ${at}.`,
          inputSchema,
        })),
      );
      const tools = space.mcp(["tools", "s", "--trust"], mentions(/^s_tool_/gm, 1000 * tenths));
      const result = space.mcp(
        ["call", "big_big", `bytes=${1e7 * tenths}`, "--trust"],
        (output) => output.length === 1e7 * tenths + 1,
      );
      return { space, tools, result };
    };
    const [small, large] = [sized(1), sized(10)];
    const rows = [];
    for (const [key, work] of [
      ["tools", "10,000 tools, 1,000 rules"],
      ["result", "a 100 MB result"],
    ]) {
      const medians = await inTurns({ floor: small[key], mcpmoor: large[key] }, 3, { watchMemory: true });
      rows.push(row(`${work}: time`, "ms", medians), row(`${work}: memory`, "MB", medians, "megabytes"));
    }
    for (const { space } of [small, large]) space.remove();
    return rows;
  },
};
