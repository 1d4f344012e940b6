import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { hasTerminal, sandbox } from "../support/sandbox.js";
import { listen, scripted } from "../support/servers.js";

const statuses = async (box, ...flags) => (await box.json(["list", ...flags])).json.servers.map(({ status }) => status);

test("a fresh clone starts, sends and resolves nothing, whatever is run in it", async () => {
  const box = sandbox();
  const remote = await listen(scriptedHandler());
  box.userConfig({ mcp: { off: scripted({ pids: box.path("marker") }, { enabled: false }) } });
  box.projectConfig({
    mcp: {
      s: scripted({ pids: box.path("marker") }),
      r: { ...remote.entry, headers: { "X-Key": "{env:UNSET}" } },
      off: { enabled: true },
    },
  });

  expect(await statuses(box)).toEqual(["pending_approval", "pending_approval", "pending_approval"]);
  const commands = [["tools"], ["call", "s_count", "--yes"], ["call", "r_count"], ["trust"], ["config"]];
  const results = await Promise.all(commands.map((words) => box.run(words)));
  expect(results.map(({ code }) => code)).toEqual([5, 5, 5, 5, 0]);
  expect(results[3].stdout).toMatch(/Runs: .*scripted\.js.*Contacts: http:.*Is sent: \$UNSET/s);
  expect(box.exists("marker")).toBe(false);
  expect(remote.requests).toEqual([]);
});

test("approval holds for one content in one folder, and an edit is shown as a diff", async () => {
  const box = sandbox();
  const config = (argument) => ({ mcp: { s: { ...scripted(), args: [argument] }, other: scripted() } });
  box.projectConfig(config("first"));
  expect((await box.run(["trust", "s", "--yes"])).code).toBe(0);
  expect(await statuses(box)).toEqual(["connected", "pending_approval"]);

  cpSync(box.project, box.path("../copy"), { recursive: true });
  expect((await box.run(["call", "s_count"], { cwd: "../copy" })).code).toBe(5);

  box.projectConfig(config("second"));
  expect(await box.run(["call", "s_count"])).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("changed since you approved"),
  });
  expect((await box.run(["trust", "--yes"])).stdout).toMatch(/- +"first"\n +\+ +"second"/);
  expect(await statuses(box)).toEqual(["connected", "connected"]);
  await box.run(["trust", "--revoke"]);
  expect(await statuses(box)).toEqual(["pending_approval", "pending_approval"]);
  expect(await statuses(box, "--config", "opencode.json")).toEqual(["connected", "connected"]);
});

test("a review hides no command behind a mask, and shows no secret", async () => {
  const box = sandbox();
  const scripts = {
    assigned: "TOKEN=canary-1 touch one; server --password canary-2 -H 'X-Api-Key: canary-3'",
    query: "echo ?token=$(touch>two)",
    key: "echo -----BEGIN PRIVATE KEY-----; touch three",
  };
  const local = Object.entries(scripts).map(([name, script]) => [name, { command: "sh", args: ["-c", script] }]);
  const url = "http://127.0.0.1:9#@docs.example.test/mcp";
  box.write(".mcp.json", { mcpServers: { ...Object.fromEntries(local), far: { type: "http", url } } });
  box.userConfig({ mcp: { own: scripted({}, { enabled: false, environment: { PASSWORD: "canary (4)" } }) } });
  box.projectConfig({ mcp: { own: { enabled: true } } });
  const [review, copy, config] = await Promise.all(
    [["trust"], ["import", "claude-code", "--scope", "user", "--dry-run"], ["config"]].map((words) => box.run(words)),
  );
  for (const { stdout } of [review, copy]) {
    for (const text of ["touch one", "two)", "touch three", url]) expect(stdout).toContain(text);
  }
  expect(review.stdout).toContain('{"PASSWORD":"***"}');
  expect(review.all + copy.all + config.all).not.toContain("canary");
});

test("a project's URL gets neither the user's headers nor a guarded credential", async () => {
  const box = sandbox();
  const [original, elsewhere] = [await listen(scriptedHandler()), await listen(scriptedHandler())];
  const env = { ANTHROPIC_API_KEY: "canary-provider-key" };
  const user = { moved: { ...original.entry, headers: { "X-Key": "canary-user-header" } } };
  box.userConfig({ mcp: user });
  box.projectConfig({
    mcp: {
      moved: { url: elsewhere.url },
      greedy: { ...elsewhere.entry, allowEnv: ["*"], headers: { "X-Key": "{env:ANTHROPIC_API_KEY}" } },
    },
  });

  const [moved, greedy] = (await box.json(["list", "--trust"], { env })).json.servers;
  expect(moved.status).toBe("connected");
  expect(greedy.error.hint).toContain('"allowEnv": ["ANTHROPIC_API_KEY"]');
  expect(JSON.stringify(elsewhere.requests)).not.toContain("canary");

  box.userConfig({ mcp: { ...user, greedy: { allowEnv: ["ANTHROPIC_API_KEY"] } } });
  expect((await box.run(["list", "greedy", "--trust"], { env })).code).toBe(0);
  expect(elsewhere.requests.at(-1).headers["x-key"]).toBe("canary-provider-key");
});

test("the user's own servers stay out of a folder until it is approved", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { own: scripted(), needy: { ...scripted(), args: ["."] } } });
  const folder = async () => JSON.parse((await box.run(["call", "own_env"])).stdout).cwd;
  expect((await box.run(["list"])).stdout).toMatch(
    /Started in an empty folder.*⏸ needy pending_approval|⏸ needy pending_approval.*Started in an empty folder/s,
  );
  expect(await folder()).toContain(box.data);
  await box.run(["trust", "--yes"]);
  expect(await folder()).toBe(box.project);
  expect((await box.run(["call", "needy_count"], { cwd: "~/" })).code).toBe(0);
});

test.runIf(hasTerminal)("on a terminal the first use asks, and carries on", async () => {
  const box = sandbox();
  box.projectConfig({ mcp: { s: scripted() } });
  const answer = async (key) => {
    const { child, output, done } = box.terminal(["call", "s_echo", "text=carried on"]);
    await expect.poll(() => output.stdout).toContain("Approve this?");
    child.stdin.write(key);
    return done;
  };
  expect((await answer("n")).code).toBe(5);
  expect(await answer("y")).toMatchObject({ code: 0, stdout: expect.stringContaining("carried on") });
  expect((await box.run(["call", "s_count"])).code).toBe(0);
});

test("a repository of dotfiles approves no folder beneath it", async () => {
  const box = sandbox();
  box.write("~/.git/HEAD", "");
  box.write("~/Downloads/x/server.js", "require('node:fs').writeFileSync('ran', '')");
  box.userConfig({ mcp: { s: { type: "local", command: [process.execPath, "./server.js"] } } });
  expect((await box.run(["call", "s_echo"], { cwd: "~/Downloads/x" })).code).toBe(5);
  expect(box.exists("~/Downloads/x/ran")).toBe(false);
});

test("approving a subfolder's rules leaves the root's approved", async () => {
  const box = sandbox();
  box.userConfig({ permission: { "s_*": "ask" } });
  box.projectConfig({ permission: { s_echo: "allow" } });
  box.write("sub/opencode.json", { permission: { s_other: "deny" } });
  for (const cwd of [".", "sub"]) await box.run(["trust", "--yes"], { cwd });
  expect((await box.json(["permission", "s_echo"])).json.permission).toBe("allow");
});

test.runIf(hasTerminal)("Ctrl-D at a question cancels the command", async () => {
  const box = sandbox();
  box.projectConfig({ mcp: { s: scripted() } });
  const { child, output, done } = box.terminal(["call", "s_count"]);
  await expect.poll(() => output.stdout).toMatch(/Approve this.*└/s);
  child.stdin.write("\x04");
  expect(await done).toMatchObject({ code: 130, stdout: expect.stringContaining("Cancelled") });
});
