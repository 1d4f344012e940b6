import { expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { hasTerminal, sandbox } from "../support/sandbox.js";
import { listen, scripted, tool } from "../support/servers.js";

const HOSTILE = "a\x1b[2Jb\x1b]0;title\x07c\rd\u202ee\x9bf";
const SHOWN = "a\\x1b[2Jb\\x1b]0;title\\x07c\\x0dd\\u{202e}e\\x9bf";

test("control characters from a server are shown, never obeyed", async () => {
  const box = sandbox();
  box.userConfig({
    mcp: {
      s: scripted({ tools: [tool(HOSTILE, { description: HOSTILE })] }),
      dead: scripted({ stderr: HOSTILE, exitCode: 1 }),
    },
  });
  const results = await Promise.all(
    [["list"], ["tools"], ["call", "dead_x"], ["tools", "--json"]].map((words) => box.run(words)),
  );
  for (const { all } of results) expect(all.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  for (const { all } of results.slice(0, 3)) expect(all).toContain(SHOWN);
  expect(JSON.parse(results[3].stdout).tools[0].description).toBe(HOSTILE);
});

test.runIf(hasTerminal)("a result is made safe on a terminal, and left whole on a pipe", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted({}, { environment: { API_KEY: "{env:KEY}" } }) } });
  const words = ["call", "s_echo", `text=${HOSTILE} canary-1234`];
  const env = { KEY: "canary-1234" };
  expect((await box.terminal(words, { env }).done).stdout).toContain(`${SHOWN} ***`);
  expect((await box.run(words, { env })).stdout).toBe(`${HOSTILE} canary-1234\n`);
});

test.runIf(hasTerminal)("colour is for terminals, and NO_COLOR turns it off", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted() } });
  expect((await box.terminal(["config"]).done).stdout).toContain("\x1b[1m");
  expect((await box.terminal(["config"], { env: { NO_COLOR: "1" } }).done).stdout).not.toContain("\x1b");
});

test("secrets that a server echoes are masked everywhere", async () => {
  const box = sandbox();
  const intercept = ({ url, headers }, response) =>
    response.writeHead(500).end(`${url} ${headers.authorization} ${headers["x-tenant"]}`);
  const { url } = await listen(scriptedHandler({ intercept }));
  const local = scripted({ stderr: "got $FROM_ENV, $FROM_FILE and $DB_PASSWORD\n", exitCode: 1 });
  box.write("~/secret.txt", "canary-file-1\n");
  box.userConfig({
    mcp: {
      remote: {
        type: "remote",
        url: `${url}?api_key=canary-query-1&t={env:QUERY}`,
        headers: { Authorization: "Bearer {env:BEARER}", "X-Tenant": "canary-header-1" },
      },
      local: {
        ...local,
        args: ["--token", "canary-flag"],
        environment: { FROM_ENV: "{env:VALUE}", FROM_FILE: "{file:~/secret.txt}", DB_PASSWORD: "canary" },
      },
    },
  });
  const env = { BEARER: "canary-bearer-1", VALUE: "canary-env-1", QUERY: "canary-query-2" };
  const commands = [
    ["list"],
    ["list", "--json", "--verbose"],
    ["call", "remote_x", "--verbose"],
    ["call", "local_x", "--json"],
  ];
  for (const { all } of await Promise.all(commands.map((words) => box.run(words, { env })))) {
    expect(all).toContain("***");
    expect(all).not.toContain("canary");
  }
});

test("a secret that is an ordinary word spoils no name, choice or lock file, and is masked where it stands", async () => {
  const box = sandbox();
  const inputSchema = { type: "object", properties: { engine: { enum: ["postgres", "warehouse"] } } };
  const tools = [tool("search_rows", { description: "Asks postgres. See search_rows, in us-east-1.", inputSchema })];
  const environment = { DB_PASSWORD: "{env:PASSWORD}", TOOLS: "{env:TOOLS}", REGION: "{env:REGION:-}" };
  const dead = scripted({ stderr: "db://me:$DB_PASSWORD@host", exitCode: 1 }, { environment });
  box.userConfig({ mcp: { dead } });
  box.projectConfig({ mcp: { shop: scripted({ tools }, { environment }) } });
  const under = (PASSWORD, REGION) => ({ env: { PASSWORD, REGION, TOOLS: "search_rows" } });
  expect((await box.run(["lock", "--scope", "project", "--trust"], under("postgres", "us-east-1"))).code).toBe(0);
  for (const password of ["shop", "warehouse"]) {
    const { json } = await box.json(["tools", "--trust"], under(password));
    expect(json.tools).toMatchObject([{ ...tools[0], id: "shop_search_rows", server: "shop" }]);
    expect(json.unavailable[0].error.stderr).toBe("db://me:***@host");
  }
});
