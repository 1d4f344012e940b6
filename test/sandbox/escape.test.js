import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { OWN_USER_FILE } from "../config/support.js";
import { ROOT } from "../support/sandbox.js";
import { listen } from "../support/servers.js";
import { confined, each, FAILED, hasSandbox, literal } from "./support.js";

const NOBODY = 65_534;
const isRoot = process.getuid?.() === 0;
const AS_NOBODY = ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];
/** Whoever runs the tests is one of the two, and becomes the other. */
const USERS = isRoot
  ? { root: [], "an ordinary user": AS_NOBODY }
  : { root: ["unshare", "--map-root-user"], "an ordinary user": [] };

describe.skipIf(!hasSandbox).each(Object.keys(USERS))("as %s", (user) => {
  const prefix = USERS[user];
  const node = [process.execPath, "/usr/bin/node"].find(
    (path) => spawnSync("env", [...prefix, path, "-v"]).status === 0,
  );

  test.skipIf(!node)("a server reaches its folder and its port, and nothing else", async () => {
    const [granted, second] = await Promise.all(
      ["granted", "second"].map((word) => listen((_, response) => response.end(word))),
    );
    const box = confined(true);
    // The ordinary user may be unable to read this checkout.
    for (const name of ["bin", "dist", "package.json"])
      cpSync(`${ROOT}/${name}`, box.path(`../mcpmoor/${name}`), { recursive: true });
    const key = box.write("~/.ssh/id_ed25519", "made-up key");
    const logins = box.write(`${box.data}/logins.json`, "made-up login");
    const [note, neighbour] = [box.write("~/notes/a.txt", "a note"), box.write("secret.txt", "the project's")];
    const command = [node, box.path("../program/server.mjs")];
    const mcp = (...words) =>
      box.spawn("env", [...prefix, node, box.path("../mcpmoor/bin/mcp.js"), ...words], { input: "" }).done;
    box.configure({ write: ["~/notes"], network: [`localhost:${granted.port}`] }, { command });
    const free = { type: "local", command };
    box.write(OWN_USER_FILE, { mcp: { ...JSON.parse(box.read(OWN_USER_FILE)).mcp, free } });
    if (prefix === AS_NOBODY) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, box.root]);
    expect((await mcp("daemon", "start")).code).toBe(0);
    box.beforeRemoval(() => mcp("daemon", "stop"));
    const [address] = readdirSync(`${box.data}/daemons`).filter((name) => name.endsWith(".json"));
    const { socket, pid } = JSON.parse(readFileSync(`${box.data}/daemons/${address}`, "utf8"));

    const forbidden = {
      key: `read(${literal(key)})`,
      logins: `read(${literal(logins)})`,
      config: `read(${literal(box.path(OWN_USER_FILE))})`,
      project: `read(${literal(neighbour)})`,
      inProject: `write(${literal(box.path("planted"))})`,
      beside: `write(${literal(box.path("../planted"))})`,
      program: `write(${literal(command[1])}, read(${literal(command[1])}))`,
      process: `read("/proc/${pid}/cmdline").includes("mcp") || fs.statSync("/absent")`,
      daemon: `connect(${literal(socket)})`,
      port: `get(${literal(second.origin)})`,
      portWithoutProxy: `bare('net.connect(${second.port}, "127.0.0.1").on("connect", () => process.exit())')`,
    };
    const allowed = {
      read: `read(${literal(note)})`,
      write: `write(${literal(box.path("~/notes/new/b.txt"))})`,
      fetch: `get(${literal(granted.origin)})`,
      withoutProxy: `bare('fetch("http://localhost:${granted.port}").then((r) => r.text()).then(console.log)')`,
      uid: "process.getuid() === 0",
    };
    const attempt = async (server, expressions) => {
      const { stdout, all } = await mcp("call", `${server}_attempt`, "--args", literal(expressions));
      expect(stdout, all).toMatch(/^\{/);
      return JSON.parse(stdout);
    };
    expect(await attempt("s", { ...forbidden, ...allowed })).toEqual({
      ...each(Object.keys(forbidden), FAILED),
      ...{ read: "a note", write: "written", fetch: "granted", withoutProxy: "granted\n", uid: user === "root" },
    });
    expect([box.read("~/notes/new/b.txt"), box.exists("planted"), second.requests]).toEqual(["written", false, []]);
    const unconfined = Object.values(await attempt("free", forbidden));
    expect(unconfined, "each of them works without the sandbox").not.toContainEqual(FAILED);
  });
});
