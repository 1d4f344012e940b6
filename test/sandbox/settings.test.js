import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { Snapshot } from "../../src/host/snapshot.js";
import { Layout } from "../../src/sandbox/layout.js";
import { seatbeltProfile } from "../../src/sandbox/seatbelt.js";
import { local, OWN_USER_FILE, placesOf } from "../config/support.js";
import { contentOf, edit } from "../move/support.js";
import { hasMountNamespace, managedSandbox } from "../permission/managed.js";
import { sandbox } from "../support/sandbox.js";
import { confined, literal, open } from "./support.js";

const isLinux = process.platform === "linux";
const approve = async (box) => {
  const snapshot = await Snapshot.take(placesOf(box), {});
  await snapshot.approvals.approve(snapshot.unapproved());
};
const isPending = async (box) => {
  const snapshot = await Snapshot.take(placesOf(box), {});
  return snapshot.isPending(snapshot.entry("s"));
};

test.skipIf(!isLinux).each([
  ["is not installed", undefined, /not installed.*[Ii]nstall.* bubblewrap/s],
  [
    "is refused",
    "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    /uid map.*(AppArmor|user namespaces)/s,
  ],
])("where bubblewrap %s, the server does not start, and the message says why", async (_, script, expected) => {
  const box = confined(true);
  box.configure(true, { command: [process.execPath, "-e", `fs.writeFileSync(${literal(box.path("ran"))}, "")`] });
  box.env.PATH = box.path("../bin");
  if (script) chmodSync(box.write("../bin/bwrap", `#!/bin/sh\n${script}\n`), 0o755);
  const error = await (await open(box)).run("1").catch((thrown) => thrown);
  expect(`${error.message} ${error.hint}`).toMatch(expected);
  expect(box.exists("ran")).toBe(false);
});

test.skipIf(!isLinux)("a project's own bwrap is never used", async () => {
  const box = confined(true);
  chmodSync(box.write("node_modules/.bin/bwrap", "#!/bin/sh\n"), 0o755);
  box.env.PATH = box.path("node_modules/.bin");
  await expect((await open(box)).run("1")).rejects.toThrow("not installed");
});

test("list, config and the approval screen say what each server may reach", async () => {
  const box = sandbox();
  const grants = { read: ["./docs"], write: ["~/notes"], network: ["api.github.com"] };
  box.write("mcpmoor.json", {
    mcp: { a: { ...local("a"), sandbox: grants }, b: local("docker", "run", "x"), c: local("c") },
  });
  const [list, config, trust] = await Promise.all(["list", "config", "trust"].map((command) => box.run([command])));
  for (const { all } of [list, config, trust]) {
    expect(all).toContain("Confined: reads ./docs; writes ~/notes; reaches api.github.com");
    expect(all).toContain("Left to its container");
  }
  expect(trust.all).toContain("Not confined");
});

test.each([
  ["widens it", { sandbox: { write: ["~"] } }],
  ["switches it off", { sandbox: false }],
])("a project that %s needs approval", async (_, entry) => {
  const box = confined(true);
  await approve(box);
  expect(await isPending(box)).toBe(false);
  box.write("mcpmoor.json", { mcp: { s: entry } });
  expect(await isPending(box)).toBe(true);
});

test("a grant of the project's files needs the folder's approval", async () => {
  expect(await isPending(confined({ read: ["."] }))).toBe(true);
});

test("mcp sandbox widens a project's entry in our own file, and keeps it approved", async () => {
  const box = sandbox();
  const before = box.read(box.projectConfig({ mcp: { s: local("a") } }));
  await approve(box);
  await edit(box, ["sandbox", "s", "--allow-read", "docs", "--allow-net", "https://a.test/x"]);
  await edit(box, ["sandbox", "s", "--allow-write", box.path("~/notes"), "--allow-net", "b.test:8080"]);
  const grants = { read: ["./docs"], write: ["~/notes"], network: ["a.test", "b.test:8080"] };
  expect([contentOf(box, "mcpmoor.json").mcp.s, box.read("opencode.json")]).toEqual([{ sandbox: grants }, before]);
  expect(await isPending(box)).toBe(false);

  box.projectConfig({ mcp: { s: local("changed") } });
  await edit(box, ["sandbox", "s", "--allow-net", "c.test"]);
  expect(await isPending(box), "it approves no other change").toBe(true);
});

test.skipIf(!hasMountNamespace)("an administrator can block the local servers that have no sandbox", async () => {
  const box = managedSandbox({ requireSandbox: true });
  const mcp = {
    free: local("a"),
    off: { ...local("a"), sandbox: false },
    confined: { ...local("absent"), sandbox: true },
  };
  box.write(OWN_USER_FILE, { mcp });
  const { json } = await box.json(["list"]);
  expect(json.servers.map(({ status }) => status)).toEqual(["blocked", "blocked", "failed"]);
});

test("a private home follows an entry's package through its versions, and goes to no other", async () => {
  const box = sandbox();
  const homeOf = async (...command) => {
    box.write(OWN_USER_FILE, { mcp: { s: { ...local(...command), sandbox: true } } });
    const snapshot = await Snapshot.take(placesOf(box), {});
    return snapshot.launch(snapshot.entry("s")).sandbox.stateFolder;
  };
  const first = await homeOf("npx", "-y", "@a/notes@1.0.0");
  expect(await homeOf("npx", "-y", "@a/notes@2.0.0", "--flag")).toBe(first);
  expect(await homeOf("npx", "-y", "@b/notes@1.0.0")).not.toBe(first);
});

test("a container is given no sandbox, and so never its socket", async () => {
  const box = sandbox();
  box.write(OWN_USER_FILE, { mcp: { s: { ...local("docker", "run", "x"), sandbox: true } } });
  await expect((await open(box)).run("1")).rejects.toThrow(/cannot run in a sandbox|No sandbox can be made/);
});

test.skipIf(process.platform === "win32")(
  "the Seatbelt profile denies by default, and puts each guard after its grant",
  () => {
    const box = sandbox({ projectName: 'a "quoted" name' });
    const layout = new Layout({ read: [], write: [box.project], programs: [], ours: [] }, placesOf(box));
    const lines = seatbeltProfile(layout, [], { port: 4000 }, box.project).split("\n");
    const at = (verb, path) => lines.indexOf(`(${verb} file-write* file-link (subpath ${literal(path)}))`);
    expect(lines[1]).toBe("(deny default)");
    expect(at("allow", box.project)).toBeGreaterThan(1);
    expect(at("deny", box.path(".mcp.json"))).toBeGreaterThan(at("allow", box.project));
    expect(lines.filter((line) => line.includes("network-outbound"))).toEqual([
      '(allow network-outbound (remote ip "localhost:4000"))',
    ]);
  },
);
