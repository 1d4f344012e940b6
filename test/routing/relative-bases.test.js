import { rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { object, text, verdictsOf } from "../permission/judge.js";
import { sandbox } from "../support/sandbox.js";

async function actions(box, [program, ...args], paths) {
  box.write("private/k", "");
  box.write("../shared/a", "");
  box.userConfig({
    permission: { t: { "*": "ask", "*=src/**": "allow", "*=../shared/**": "allow", "*=private/**": "deny" } },
  });
  const verdicts = await verdictsOf(box);
  const tool = { id: "t", plainId: "t", server: "", name: "t", definition: { inputSchema: object({ path: text }) } };
  const launch = { type: "local", program, args, cwd: box.project, env: { HOME: box.home } };
  return Promise.all(paths.map(async (path) => (await verdicts.forCall(tool, undefined, { path }, launch)).action));
}

test.each(["~/gone", "~/now-a-file"])("a server may still read from its folder %s", async (folder) => {
  const box = sandbox();
  box.write("~/now-a-file", "");
  const paths = ["../../project/private/k", "src/a", "../shared/a"];
  expect(await actions(box, ["npx", "-y", "server", folder], paths)).toEqual(["deny", "allow", "allow"]);
});

test("a folder that was seen counts in full, whatever takes its place", async () => {
  const box = sandbox();
  box.write("~/docs.v2/a", "");
  const judged = () => actions(box, ["server", "~/docs.v2"], ["../../project/private/new/deep"]);
  expect(await judged()).toEqual(["deny"]);
  rmSync(box.path("~/docs.v2"), { recursive: true });
  box.write("~/docs.v2", "");
  expect(await judged()).toEqual(["deny"]);
});

test.each(["exec server ~/'my docs'", 'cd "$HOME/my docs"&&server', "server --root=~/my\\ docs"])(
  "a folder is found in the shell script %s",
  async (script) => {
    const box = sandbox();
    box.write("~/my docs/a", "");
    symlinkSync(box.project, box.path("~/my docs/link"));
    expect(await actions(box, ["sh", "-ec", script], ["link/private/k"])).toEqual(["deny"]);
  },
);
