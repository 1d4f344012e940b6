import { expect, test } from "vitest";
import { BIN, sandbox } from "../support/sandbox.js";
import { reference } from "../support/servers.js";
import { openCode } from "./agents.js";
import { runAgent } from "./run-agent.js";

async function runTask(serveFlags, steps) {
  const box = sandbox();
  const note = box.write("note.txt", "The moor is 42 km wide.\n");
  // OpenCode does not read this file, so the gateway is its only server and only the gateway knows the rule.
  box.write("~/.config/mcpmoor/mcpmoor.json", {
    mcp: { files: reference("filesystem", box.project) },
    permission: { files_write_file: "deny" },
  });
  box.userConfig({ mcp: { gateway: { type: "local", command: [process.execPath, BIN, "serve", ...serveFlags] } } });
  const { stdout, turns } = await runAgent(box, openCode, steps(note));
  expect(stdout).toContain("Answer: The moor is 42 km wide.");
  expect(JSON.stringify(turns)).not.toContain("files_write_file");
  return { offered: turns[0].tools.map(({ name }) => name).filter((name) => name.startsWith("gateway_")), turns };
}

test("OpenCode completes a task through the gateway, and never sees the denied tool", async () => {
  const { offered } = await runTask([], (path) => [{ call: "gateway_files_read_text_file", args: { path } }]);
  expect(offered).toHaveLength(13);
});

test("OpenCode does the same through search", async () => {
  const { offered, turns } = await runTask(["--search"], (path) => [
    { call: "gateway_search_tools", args: { query: "read or write a text file" } },
    { call: "gateway_call_tool", args: { name: "files_read_text_file", arguments: { path } } },
  ]);
  expect(offered.sort()).toEqual(["gateway_call_tool", "gateway_search_tools"]);
  expect(turns[1].results[0]).toContain("files_read_text_file");
});
