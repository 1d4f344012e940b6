import { resolve } from "node:path";
import { expect, test } from "vitest";
import { readOpenCode } from "../../src/config/dialects/opencode.js";
import { parseDocument } from "../../src/config/document.js";
import { blockOf, serverListsOf } from "../../src/permission/admission.js";

const layerOf = (config) =>
  readOpenCode(
    parseDocument(typeof config === "string" ? config : JSON.stringify(config)),
    resolve("/managed.json"),
    "managed",
  );

function isAdmitted(config, target) {
  const layer = layerOf(config);
  expect(layer.problems).toEqual([]);
  const resolved = Array.isArray(target) ? { command: target, cwd: resolve("/opt") } : { url: target };
  return blockOf(serverListsOf([layer]), resolved, "It") === undefined;
}

test.each([
  ["https://a.example.com/team/mcp", true],
  ["HTTPS://user@A.Example.COM.:443/team/%6dcp?x=1", true],
  ["https://a.example.com/team", true],
  ["http://a.example.com/team/mcp", false],
  ["https://a.example.com:8443/team/mcp", false],
  ["https://other.test/.example.com/team/mcp", false],
  ["https://a.example.com@other.test/team/mcp", false],
  ["https://a.example.com.other.test/team/mcp", false],
  ["https://a.example.com/other?/team/", false],
  ["https://a.example.com/team/../other", false],
  ["https://a.example.com/team/..%2fother", false],
  ["https://a.example.com/team/%252e%252e/other", false],
  ["https://a.example.com/team/..;/other", false],
])("an allowed URL admits %s: %s", (url, expected) => {
  expect(isAdmitted({ allowServers: [{ url: "https://*.Example.com/team/*" }] }, url)).toBe(expected);
});

test.each([
  ["https://old.example.com/mcp", "http://user:pass@OLD.example.com.:8080/MCP/?x#y"],
  ["https://old.example.com:443/mcp", "https://old.example.com/x/..%2f/%6dcp;v=1"],
  ["https://old.example.com/mcp/*", "https://old%2eexample.com//mcp"],
  ["https://*.bücher.example", "https://a.xn--bcher-kva.example/mcp"],
  ["http://192.0.2.*", "http://0xc0000201/mcp"],
  ["http://192.0.2.1", "http://[::ffff:192.0.2.1]/mcp"],
])("a denied %s is also denied as %s", (pattern, url) => {
  const config = { allowServers: [{ url: "*://*:*" }], denyServers: [{ url: pattern }] };
  expect([isAdmitted(config, url), isAdmitted(config, "https://new.example.com/mcp")]).toEqual([false, true]);
});

test.each([
  [["npx", "-y", "@acme/db@1.2.3"], true],
  [["npx", "-y", "@acme/db@npm:other"], false],
  [["npx", "-y", "@acme/db@someone/repository"], false],
  [["npx", "-y", "@acme/db@other.tgz"], false],
  [["npx", "-y", "@acme/db@1", "--more"], false],
  [["npx", "-y @acme/db@1"], false],
  [["./npx", "-y", "@acme/db@1"], false],
  [["/opt/mcp/db"], true],
  [["/opt/mcp/../../tmp/db"], false],
])("an allowed command admits %j: %s", (command, expected) => {
  const allowServers = [{ command: ["npx", "-y", "@acme/db@*"] }, { command: ["/opt/mcp/*"] }];
  expect(isAdmitted({ allowServers }, command)).toBe(expected);
});

test("a denied command is also denied by another path to its files", () => {
  const config = { denyServers: [{ command: ["node", resolve("/opt/old.js")] }] };
  expect(isAdmitted(config, ["/usr/bin/node", "./x/../old.js"])).toBe(false);
  expect(isAdmitted(config, ["node", "new.js"])).toBe(true);
});

test("an empty allowServers admits nothing", () => {
  expect(isAdmitted({ allowServers: [] }, ["node"])).toBe(false);
});

test.each([
  [{ allowServers: null }, "must be a list"],
  [{ alowServers: [] }, 'Did you mean "allowServers"'],
  [{ deniedMcpServers: [] }, 'Did you mean "denyServers"'],
  [{ mcp: { allowServers: [] } }, "top of the file"],
  ['{"denyServers": [{"command": ["x"]}], "denyServers": []}', "written twice"],
  [{ denyServers: ["name"] }, 'either a "url" or a "command"'],
  [{ denyServers: [{ url: "example.com" }] }, "must look like"],
  [{ denyServers: [{ command: "npx old" }] }, "must be a list"],
  [{ allowServers: [{ url: "https://{env:HOST}/*" }] }, "no placeholder"],
  [{ allowServers: [{ command: ["~/server"] }] }, "no ~"],
  [{ allowServers: [{ command: ["x"], permissions: {} }] }, 'Unknown key "permissions"'],
  [{ allowServers: [{ command: ["x"], permission: { drop: "denny" } }] }, 'Did you mean "deny"'],
])("the mistake in %j is fatal", (config, message) => {
  expect(layerOf(config).problems).toContainEqual(
    expect.objectContaining({ severity: "fatal", message: expect.stringContaining(message) }),
  );
});
