import { expect, test } from "vitest";
import { pythonWith } from "../../scripts/outside-tools.js";
import { confined, hasSandbox, literal } from "../sandbox/support.js";
import { BIN, ROOT } from "../support/sandbox.js";
import { VERSIONS } from "./programs.js";

const SERVER = `
import httpx
from mcp.server.fastmcp import FastMCP

server = FastMCP("web")

@server.tool()
def get(url: str, ignore_proxy: bool = False) -> str:
    return httpx.get(url, trust_env=not ignore_proxy).raise_for_status().text

server.run()
`;

test.skipIf(!hasSandbox)(
  "Python's httpx reaches an allowed host from a virtual environment, and no other",
  async () => {
    const box = confined(true);
    const command = [pythonWith(`mcp==${VERSIONS.mcp1}`), box.write("../program/server.py", SERVER)];
    box.configure({ network: ["web.test"] }, { command });
    const network = ["-Urnm", process.execPath, `${ROOT}/test/sandbox/small-network.js`, box.root];
    const get = (args) =>
      box.spawn("unshare", [...network, process.execPath, BIN, "call", "s_get", "--args", literal(args)], { input: "" })
        .done;
    expect(await get({ url: "https://web.test" })).toMatchObject({ code: 0, stdout: "443\n" });
    expect(await get({ url: "http://intranet.test:8080" })).toMatchObject({
      code: 1,
      all: expect.stringMatching(/--allow-net\s+intranet.test:8080/),
    });
    expect((await get({ url: "http://203.0.113.7:8080", ignore_proxy: true })).all).toContain("unreachable");
  },
);
