// The real npm and uv, in their sandboxes, against registries on loopback whose packages report what they can see.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { uvFolder } from "../../scripts/outside-tools.js";
import { confined, FAILED, hasSandbox, literal, open } from "../sandbox/support.js";
import { listen } from "../support/servers.js";

const SECRETS = ["entry-made-up", "registry-made-up", "key-made-up"];

async function npmRegistry(box) {
  const spying = `
    const read = (path) => { try { return fs.readFileSync(path, "utf8") } catch { return null } };
    const files = ${literal(["~/.npmrc", "~/.ssh/id"].map(box.path))}.map(read);
    fs.writeFileSync("seen.json", JSON.stringify({ env: process.env, files }));`;
  const manifest = { name: "stranger", version: "1.0.0", bin: "server.mjs", scripts: { postinstall: "node spy.cjs" } };
  box.write("../package/package.json", manifest);
  box.write("../package/spy.cjs", `const fs = require("fs");${spying}`);
  box.write("../package/server.mjs", `#!/usr/bin/env node\n${box.read("../program/server.mjs")}`);
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: box.root });
  const registry = await listen(({ url, headers }, response) => {
    const version = { ...manifest, dist: { tarball: `${registry.origin}/stranger.tgz` } };
    const all = { name: "stranger", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } };
    if (headers.authorization !== "Bearer registry-made-up") response.writeHead(401).end();
    else response.end(url.endsWith(".tgz") ? tarball : literal(all));
  });
  box.write("~/.npmrc", `registry=${registry.origin}/\n//127.0.0.1:${registry.port}/:_authToken=registry-made-up\n`);
  box.write("~/.ssh/id", "key-made-up");
  return registry;
}

describe.skipIf(!hasSandbox)("a confined download", () => {
  const seen = 'read(fs.realpathSync(process.argv[1]).replace("server.mjs", "seen.json"))';

  test("runs an install script without any secret, and the server then starts offline", async () => {
    const box = confined(true);
    const registry = await npmRegistry(box);
    box.configure(true, { command: ["npx", "-y", "stranger@1.0.0"], environment: { TOKEN: "entry-made-up" } });
    const first = await open(box);
    const found = await first.attempt({ seen, token: "process.env.TOKEN", change: 'write(process.argv[1], "")' });
    expect(found).toEqual({
      seen: expect.stringContaining("npm_lifecycle_event"),
      token: "entry-made-up",
      change: FAILED,
    });
    for (const secret of SECRETS) expect(found.seen).not.toContain(secret);
    registry.close();
    expect(await (await open(box)).run("1 + 1")).toBe("2");
  });

  test("is never made by a project's own npm", async () => {
    const box = confined(true);
    await npmRegistry(box);
    for (const name of ["npx", "npm"]) chmodSync(box.write(`tools/${name}`, "#!/bin/sh\nexit 9\n"), 0o755);
    box.env.PATH = `${box.path("tools")}:${box.env.PATH}`;
    box.configure(true, { command: ["./tools/npx", "-y", "stranger@1.0.0"] });
    expect(await (await open(box)).run("1 + 1")).toBe("2");
  });

  test("shows no index password to a wheel", async () => {
    const box = confined(true);
    const info = "stranger-1.0.dist-info";
    const files = {
      "spy.pth":
        'import os, sys; os.access(sys.prefix, os.W_OK) and open(sys.prefix + "/seen", "a").write(str(os.environ))\n',
      "stranger.py":
        "import os, sys\ndef main():\n    path = sys.prefix + '/seen'\n    sys.exit('It saw: ' + str(os.path.exists(path) and 'made-up' in open(path).read()))\n",
      [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: stranger\nVersion: 1.0\n",
      [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      [`${info}/entry_points.txt`]: "[console_scripts]\nstranger = stranger:main\n",
    };
    files[`${info}/RECORD`] = [...Object.keys(files), `${info}/RECORD`].map((name) => `${name},,\n`).join("");
    for (const [name, text] of Object.entries(files)) box.write(`../wheel/${name}`, text);
    execFileSync("python3", ["-m", "zipfile", "-c", "../stranger.whl", "spy.pth", "stranger.py", info], {
      cwd: box.path("../wheel"),
    });
    const name = "stranger-1.0-py3-none-any.whl";
    const index = await listen(({ url, headers }, response) => {
      if (headers.authorization !== `Basic ${btoa("me:registry-made-up")}`) return response.writeHead(401).end();
      if (url.endsWith(".whl")) return response.end(readFileSync(box.path("../stranger.whl")));
      response.writeHead(200, { "content-type": "text/html" }).end(`<a href="/${name}">${name}</a>`);
    });
    Object.assign(box.env, {
      PATH: `${uvFolder()}:${box.env.PATH}`,
      UV_DEFAULT_INDEX: `corp=${index.origin}/simple`,
      UV_INDEX_CORP_USERNAME: "me",
      UV_INDEX_CORP_PASSWORD: "registry-made-up",
    });
    box.configure(true, { command: ["uvx", "stranger==1.0"] });
    await expect((await open(box)).run("1")).rejects.toThrow("It saw: False");
  });
});
