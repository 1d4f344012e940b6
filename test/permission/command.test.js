import { expect, test } from "vitest";
import { findPlaces } from "../../src/base/places.js";
import { seenFile } from "../../src/catalog/seen.js";
import { sandbox } from "../support/sandbox.js";
import { scripted, tool } from "../support/servers.js";
import { object, text } from "./judge.js";

const answer = async (box, ...words) => (await box.json(["permission", ...words])).json.permission;
const outcome = async (box, ...words) => ({ 0: "allow", 5: "deny" })[(await box.run(["call", ...words])).code];

test("permission agrees with call on a name that the id spells otherwise, before and after the server has run", async () => {
  const box = sandbox();
  const tools = [tool("files.delete"), tool("files.read")];
  box.userConfig({
    mcp: {
      a: scripted({ tools }, { excludeTools: ["files.delete"] }),
      b: scripted({ tools }, { includeTools: ["*.read"] }),
    },
  });
  for (const ask of [answer, outcome, answer]) {
    const actions = await Promise.all([ask(box, "a_files_delete"), ask(box, "b_files_read")]);
    expect(actions).toEqual(["deny", "allow"]);
  }
});

test("permission judges by the schema that the server last listed, also from a file that has only its names", async () => {
  const box = sandbox();
  const inputSchema = object({ name: text, mode: { ...text, default: "wipe" } });
  box.userConfig({
    mcp: { s: scripted({ tools: [tool("edit", { inputSchema })] }) },
    permission: { s_edit: { "*": "deny", "name=a": "allow", "safe=yes": "allow", "mode=wipe": "deny" } },
  });
  expect((await box.run(["permission", "s_edit", "name=a"])).stderr).toContain("Run: mcp tools s");
  const cases = [["name=a", "mode=keep"], ["name=a"], ["safe=yes", "mode=keep"]];
  const all = (ask) => Promise.all(cases.map((pairs) => ask(box, "s_edit", ...pairs)));
  expect(await all(outcome)).toEqual(["allow", "deny", "deny"]);
  expect(await all(answer)).toEqual(["allow", "deny", "deny"]);

  const file = seenFile("s", findPlaces(box.project, box.env));
  box.write(file.path, {
    version: 1,
    target: file.read().target,
    tools: [{ name: "edit", arguments: ["name", "mode"] }],
  });
  expect(await all(answer)).toEqual(["allow", "allow", "deny"]);
});
