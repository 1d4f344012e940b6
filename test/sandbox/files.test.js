import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { targetOfScope } from "../../src/edit/targets.js";
import { load, OWN_USER_FILE, placesOf } from "../config/support.js";
import { reference } from "../support/servers.js";
import { confined, each, FAILED, hasSandbox, literal, open } from "./support.js";

const writing = (box, names) => each(names, (name) => `write(${literal(box.path(name))})`);
const tree = (folder) => readdirSync(folder, { recursive: true }).sort();

function repository(box) {
  rmSync(box.path(".git"), { recursive: true });
  const git = (...words) => execFileSync("git", words, { cwd: box.project, env: box.env, encoding: "utf8" });
  git("init", "--quiet");
  return git;
}

async function listenAt(path) {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(path), "listening");
  onTestFinished(() => server.close());
}

describe.skipIf(!hasSandbox)("a confined server", () => {
  test("cannot change or create what would run outside, and leaves nothing behind", async () => {
    const box = confined({ write: ["."] });
    const git = repository(box);
    git("config", "core.hooksPath", "scripts/hooks");
    box.write(".vscode/tasks.json", "{}");
    box.write("vendor/lib/.git/config", "");
    const before = [tree(box.project), box.read(".git/info/exclude"), git("status", "--short")];
    const guarded = [
      ...[".git/config", ".git/hooks/pre-commit", ".git/commondir", ".git/modules/a/config", "scripts/hooks/pre-push"],
      ...[
        ".mcp.json",
        "opencode.json",
        "mcpmoor.jsonc",
        ".claude/settings.json",
        ".opencode/tool/x.js",
        ".codex/config.toml",
      ],
      ...[".vscode/tasks.json", ".github/mcp.json", "vendor/lib/.git/config"],
    ];
    const { attempt, host } = await open(box);
    const moves = [".git", ".vscode", "vendor"];
    const moving = each(moves, (name) => `fs.renameSync(${literal(box.path(name))}, ${literal(box.path("moved"))})`);
    const link = { link: `fs.linkSync(${literal(box.path(".git/config"))}, ${literal(box.path("linked"))})` };
    expect(await attempt({ ...writing(box, guarded), ...moving, ...link })).toEqual(
      each([...guarded, ...moves, "link"], FAILED),
    );
    expect(git("status", "--short"), "git sees no placeholder").toBe(before[2]);
    expect((await load(box)).problems).toEqual([]);
    await host.close();
    expect([tree(box.project), box.read(".git/info/exclude"), git("status", "--short")]).toEqual(before);
  });

  test("can commit in a repository that it is granted", async () => {
    const box = confined({ write: ["."] });
    const git = repository(box);
    const { run } = await open(box);
    await run(
      'shell("echo a > a.txt && git add -A && git -c user.name=A -c user.email=a@example.test commit -qm first")',
    );
    expect(git("show", "--name-only", "--format=%s")).toBe("first\n\na.txt\n");
  });

  test.each([false, true])(
    "that is granted the home folder still cannot reach our files, nor the shell's (%s)",
    async (hasLink) => {
      const box = confined({ write: ["~"] });
      const logins = box.write(`${box.data}/logins.json`, "made-up");
      box.write("~/dotfiles/zshrc", "");
      if (hasLink) symlinkSync("dotfiles/zshrc", box.path("~/.zshrc"));
      const guarded = [
        "~/.bashrc",
        "~/.zshrc",
        "~/.profile",
        "~/.claude.json",
        "~/.config/git/config",
        "~/.cursor/mcp.json",
        OWN_USER_FILE,
      ];
      const others = {
        logins: `read(${literal(logins)})`,
        config: `read(${literal(box.path(OWN_USER_FILE))})`,
        unlink: `fs.unlinkSync(${literal(box.path("~/.zshrc"))})`,
        move: `fs.renameSync(${literal(box.path("~/.local"))}, ${literal(box.path("~/moved"))})`,
      };
      const { attempt } = await open(box);
      expect(await attempt({ ...writing(box, [...guarded, "~/dotfiles/new", "~/new"]), ...others })).toEqual({
        ...each([...guarded, ...Object.keys(others)], FAILED),
        "~/dotfiles/new": "written",
        "~/new": hasLink ? FAILED : "written",
      });
    },
  );

  test("keeps its placeholders while another needs them, and the user's content always", async () => {
    const box = confined({ write: ["."] });
    const [first, second] = await Promise.all([open(box), open(box)]);
    await Promise.all([first, second].map(({ run }) => run("1")));
    box.write(".claude/settings.json", "{}");
    expect(targetOfScope("project", placesOf(box)).file, "a placeholder attracts no entry").toBe(
      box.path("opencode.json"),
    );
    await first.host.close();
    expect(await second.attempt(writing(box, [".mcp.json"]))).toEqual({ ".mcp.json": FAILED });
    await second.host.close();
    expect(tree(box.project)).toEqual([".claude", ".claude/settings.json", ".git"]);
  });

  test("is started afresh when a guarded file is replaced from outside", async () => {
    const box = confined({ write: ["."] });
    box.write(".mcp.json", { mcpServers: {} });
    const { run, attempt, host } = await open(box);
    await run("1");
    const link = host.servers.linkOf("s");
    renameSync(box.write("new.json", { mcpServers: {} }), box.path(".mcp.json"));
    await expect.poll(() => link.isOpen).toBe(false);
    expect(await attempt(writing(box, [".mcp.json"]))).toEqual({ ".mcp.json": FAILED });
  });

  test("has a private home that lasts, and a private temporary folder that does not", async () => {
    const box = confined({ read: ["~/.config/tool"] });
    box.write("~/.config/tool/settings", "the user's");
    const files = ["~/.state", "~/.config/own/file", "~/.cache/file"].map(box.path);
    const first = await open(box);
    await first.attempt(each([...files, "/tmp/scratch"], (path) => `write(${literal(path)})`));
    await first.host.close();
    const { attempt } = await open(box);
    const tool = 'read(process.env.HOME + "/.config/tool/settings")';
    expect(await attempt({ ...each([...files, "/tmp/scratch"], (path) => `read(${literal(path)})`), tool })).toEqual({
      ...each(files, "written"),
      "/tmp/scratch": FAILED,
      tool: "the user's",
    });
    expect(files.filter(box.exists)).toEqual([]);
  });

  test("can save a granted file by renaming another over it", async () => {
    const box = confined(true);
    const environment = { MEMORY_FILE_PATH: box.path("~/.memory.jsonl") };
    box.configure({ write: ["~/.memory.jsonl"] }, { ...reference("memory"), environment });
    const entities = [{ name: "moor", entityType: "place", observations: [] }];
    expect((await box.run(["call", "s_create_entities", "--args", literal({ entities })])).code).toBe(0);
    expect(box.read("~/.memory.jsonl")).toContain('"moor"');
  });

  test("cannot connect to a socket in a granted folder, nor to one that is made later where sockets are kept", async () => {
    const box = confined({ read: ["docs"] });
    mkdirSync(box.path("docs"));
    await listenAt(box.path("docs/socket"));
    const connecting = (name) => ({ socket: `connect(${literal(box.path(name))})` });
    expect(await (await open(box)).attempt(connecting("docs/socket"))).toEqual({ socket: FAILED });

    mkdirSync(box.path("~/.docker"));
    box.configure({ read: ["~/.docker"] });
    const { attempt, run } = await open(box);
    await run("1");
    await listenAt(box.path("~/.docker/docker.sock"));
    expect(await attempt(connecting("~/.docker/docker.sock"))).toEqual({ socket: FAILED });
  });

  test.each([
    ["our own folder", "~/.local/share/mcpmoor", /mcpmoor's own/],
    ["a socket", "socket", /a way out/],
    ["a project's link to elsewhere", "docs", /follows a link/],
  ])("does not start with a grant of %s", async (_, path, message) => {
    const box = confined({ read: [path] });
    await listenAt(box.path("socket"));
    symlinkSync(box.home, box.path("docs"));
    await expect((await open(box)).run("1")).rejects.toThrow(message);
  });

  test("cannot widen its next start with a link in a folder that it may write", async () => {
    const box = confined({ write: ["~/granted"], read: ["~/granted/later"] });
    box.write("~/private/key", "made-up");
    const first = await open(box);
    await first.run(`fs.symlinkSync(${literal(box.path("~/private"))}, ${literal(box.path("~/granted/later"))})`);
    await first.host.close();
    await expect((await open(box)).run("1")).rejects.toThrow(/follows a link/);
  });

  test("cannot be redirected by a link that another server has made", async () => {
    const box = confined({ read: ["~/notes/public"] });
    const { mcp } = JSON.parse(box.read(OWN_USER_FILE));
    box.write(OWN_USER_FILE, { mcp: { ...mcp, other: { ...mcp.s, sandbox: { write: ["~/notes"] } } } });
    box.write("~/notes/a.txt", "");
    symlinkSync(box.home, box.path("~/notes/public"));
    await expect((await open(box)).run("1")).rejects.toThrow(/follows a link/);
  });

  test("cannot replace the files that its entry reads, nor make a folder that is on the PATH", async () => {
    const box = confined(
      { write: ["~/granted"] },
      { envFile: "~/granted/variables", environment: { A: "{file:~/granted/token}" } },
    );
    const files = [box.write("~/granted/variables", "B=1"), box.write("~/granted/token", "made-up")];
    box.env.PATH = `${box.path("~/granted/tools/bin")}:${box.env.PATH}`;
    const removing = each(files, (path) => `fs.unlinkSync(${literal(path)})`);
    const outcomes = await (await open(box)).attempt({ ...removing, ...writing(box, ["~/granted/tools/bin/bwrap"]) });
    expect(Object.values(outcomes)).toEqual([FAILED, FAILED, FAILED]);
  });

  test("cannot change the files that another entry reads", async () => {
    const box = confined({ write: ["~/granted"] });
    const { mcp } = JSON.parse(box.read(OWN_USER_FILE));
    const other = {
      ...mcp.s,
      sandbox: false,
      envFile: "~/granted/b.env",
      environment: { A: "{file:{env:HOME}/granted/token}" },
    };
    box.write(OWN_USER_FILE, { mcp: { ...mcp, other } });
    const names = ["~/granted/b.env", "~/granted/token"];
    for (const name of names) box.write(name, "");
    expect(await (await open(box)).attempt(writing(box, names))).toEqual(each(names, FAILED));
  });

  test("can make no namespace in which to drop its guards", async () => {
    const making = { namespace: 'shell("unshare --user --map-root-user true")', child: 'shell("echo works | cat")' };
    expect(await (await open(confined({ write: ["."] }))).attempt(making)).toEqual({
      namespace: FAILED,
      child: "works\n",
    });
  });

  test("cannot pass off a repository or another folder as a placeholder", async () => {
    const box = confined({ write: ["."] });
    repository(box);
    box.write("sub/.idea/kept", "");
    const first = await open(box);
    await first.run(
      'shell("touch -d 2001-01-01T01:01:02Z .git && mkdir -p new/.idea/a && touch -d 2001-01-01T01:01:02Z new/.idea")',
    );
    expect(placesOf(box, { cwd: "sub" }).project).toBe(box.project);
    await first.host.close();
    const second = await open(box);
    await second.run("1");
    await second.host.close();
    expect(readdirSync(box.project).sort()).toEqual([".git", "new", "sub"]);
  });

  test("shows no placeholder to git in a linked worktree", async () => {
    const box = confined({ write: ["~/linked"] });
    const git = repository(box);
    git("-c", "user.name=A", "-c", "user.email=a@example.test", "commit", "--allow-empty", "-qm", "first");
    git("worktree", "add", "--quiet", box.path("~/linked"));
    await (await open(box)).run("1");
    expect([box.exists("~/linked/.mcp.json"), git("-C", box.path("~/linked"), "status", "--short")]).toEqual([
      true,
      "",
    ]);
  });

  test("finds again what it keeps beside a granted file", async () => {
    const box = confined({ write: ["~/data/a.db"] });
    const first = await open(box);
    await first.attempt(writing(box, ["~/data/a.db-wal"]));
    await first.host.close();
    expect(await (await open(box)).run("read(PATH)", box.path("~/data/a.db-wal"))).toBe("written");
  });

  test("takes every descendant with it", async () => {
    const box = confined({ write: ["~/granted"] });
    const { run, host } = await open(box);
    const lock = box.path("~/granted/lock");
    await run(
      `children.spawn("flock", [${literal(lock)}, "sh", "-c", "trap '' TERM; sleep 120"], { detached: true, stdio: "ignore" })`,
    );
    const isHeld = async () => (await box.spawn("flock", ["-n", lock, "true"]).done).code !== 0;
    await expect.poll(isHeld).toBe(true);
    await host.close();
    await expect.poll(isHeld).toBe(false);
  });

  test("ends when mcpmoor is killed, and the next confined start removes its placeholders", async () => {
    const box = confined({ write: ["~/granted"] });
    const lock = box.path("~/granted/lock");
    const { child, done } = box.start(["call", "s_run", `code=shell("flock ${lock} sleep 120")`]);
    const isHeld = async () => box.exists(lock) && (await box.spawn("flock", ["-n", lock, "true"]).done).code !== 0;
    await expect.poll(isHeld).toBe(true);
    child.kill("SIGKILL");
    await done;
    await expect.poll(isHeld).toBe(false);
    expect(box.exists("~/granted/.mcp.json")).toBe(true);
    box.configure(true);
    await (await open(box)).run("1");
    expect(readdirSync(box.path("~/granted"))).toEqual(["lock"]);
  });

  test("gets its variables, while bubblewrap gets none of them", async () => {
    const box = confined(true, { environment: { TOKEN: "made-up", LD_PRELOAD: "/absent.so" } });
    Object.assign(box.env, { DBUS_SESSION_BUS_ADDRESS: "unix:path=/bus", NPM_CONFIG_REGISTRY: "https://a:b@npm.test" });
    const { attempt } = await open(box);
    const { env, first } = await attempt({ env: "process.env", first: 'read("/proc/1/cmdline")' });
    expect(env).toMatchObject({ TOKEN: "made-up", LD_PRELOAD: "/absent.so" });
    expect(Object.keys(env).filter((name) => /DBUS|NPM/.test(name))).toEqual([]);
    expect(first).not.toContain("made-up");
  });
});
