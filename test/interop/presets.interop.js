import { execFileSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { TOOLS, uvFolder } from "../../scripts/outside-tools.js";
import { sandbox } from "../support/sandbox.js";
import { VERSIONS } from "./programs.js";

/** The presets name no version, so uv's own settings pin one. */
function boxWithUvx() {
  const box = sandbox();
  const pins = [`mcp-server-git==${VERSIONS.git}`, `mcp-server-time==${VERSIONS.time}`];
  box.write("~/.config/uv/uv.toml", `constraint-dependencies = ${JSON.stringify(pins)}\n`);
  const network = Object.entries(process.env).filter(([name]) => /^(UV_|SSL_CERT_|(HTTPS?|NO)_PROXY$)/i.test(name));
  Object.assign(box.env, Object.fromEntries(network), {
    PATH: [uvFolder(), box.env.PATH].join(delimiter),
    UV_CACHE_DIR: join(TOOLS, "uv-cache"),
  });
  return box;
}

test("the time preset starts through uvx, and converts a time", async () => {
  const box = boxWithUvx();
  expect(await box.run(["add", "time"])).toMatchObject({ code: 0, all: expect.stringContaining("connected") });
  const zones = ["source_timezone=UTC", "target_timezone=Asia/Tokyo"];
  const called = await box.run(["call", "time_convert_time", "time=03:00", ...zones]);
  expect(called).toMatchObject({ code: 0, stdout: expect.stringContaining("T12:00:00+09:00"), stderr: "" });
});

test("the git preset starts through uvx, and reads the project's repository", async () => {
  const box = boxWithUvx();
  execFileSync("git", ["init", "--quiet", "--initial-branch=harbour"], { cwd: box.project, env: box.env });
  expect(await box.run(["add", "git"])).toMatchObject({ code: 0, all: expect.stringContaining("connected") });
  const called = await box.run(["call", "git_git_status", `repo_path=${box.project}`]);
  expect(called).toMatchObject({ code: 0, stdout: expect.stringContaining("On branch harbour"), stderr: "" });
});
