import { expect, test } from "vitest";
import { inheritedEnvironment } from "../../src/connect/environment.js";
import { withheldVariableHint } from "../../src/connect/withheld.js";
import { sandbox } from "../support/sandbox.js";
import { scripted } from "../support/servers.js";

const split = (env) => inheritedEnvironment(env, { command: [] });

test("a variable that switches telemetry off is passed", () => {
  const env = {
    DO_NOT_TRACK: "1",
    NEXT_TELEMETRY_DISABLED: "1",
    CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS: "true",
    DOTNET_CLI_TELEMETRY_OPTOUT: "yes",
    HOMEBREW_NO_ANALYTICS: "",
    ANONYMIZED_TELEMETRY: "False",
    BETTER_AUTH_TELEMETRY: "0",
    GOTELEMETRY: "off",
    OTEL_SDK_DISABLED: "true",
    DISABLE_ERROR_REPORTING: "1",
  };
  expect(split(env)).toEqual({ passed: env, withheld: [] });
});

test("a secret, an opt-in and any other switch are withheld", () => {
  const env = {
    TELEMETRY_API_KEY: "made-up-key",
    NO_TRACKING_TOKEN: "made-up-token",
    DISABLE_ANALYTICS: "https://user:made-up@example.com",
    ENABLE_TELEMETRY: "1",
    NODE_TLS_REJECT_UNAUTHORIZED: "0",
    DISABLE_AUTH: "1",
  };
  expect(split(env)).toEqual({ passed: {}, withheld: Object.keys(env) });
});

const withheld = [
  ...["CIRCLECI_TOKEN", "SHORTCUT_API_TOKEN", "HUGGINGFACE_TOKEN", "NEW_RELIC_API_KEY", "GITHUB_PERSONAL_ACCESS_TOKEN"],
  ...["DATABASE_URL", "JIRA_URL", "JIRA_API_TOKEN", "DEBUG", "PORT", "SSH_AUTH_SOCK", "AWS_SECRET_ACCESS_KEY"],
];
const hinted = (text, launch) => {
  const hint = withheldVariableHint(text, { type: "local", name: "s", env: {}, withheld, ...launch });
  return hint?.match(/(?<=\{env:)\w+/g);
};

test.each([
  ["Please set CIRCLECI_TOKEN", ["CIRCLECI_TOKEN"]],
  ["A Shortcut api token is required", ["SHORTCUT_API_TOKEN"]],
  ["No CircleCI API key was provided", ["CIRCLECI_TOKEN"]],
  ["Missing Hugging Face token", ["HUGGINGFACE_TOKEN"]],
  ["newRelicApiKey is undefined", ["NEW_RELIC_API_KEY"]],
  ["GitHub token not found", ["GITHUB_PERSONAL_ACCESS_TOKEN"]],
  ["database_url: Field required", ["DATABASE_URL"]],
  ["JIRA_URL and JIRA_API_TOKEN must be set", ["JIRA_URL", "JIRA_API_TOKEN"]],
  ["KeyError: 'PORT'", ["PORT"]],
  ["DEBUG starting up", undefined],
  ["An API token is required", undefined],
  ["No such Shortcut story", undefined],
  ["Refreshed the Shortcut token", undefined],
])("%j points to %j", (text, names) => expect(hinted(text)).toEqual(names));

test("the server's name can say whose token is meant", () => {
  expect(hinted("An API token is required", { name: "shortcut" })).toEqual(["SHORTCUT_API_TOKEN"]);
});

test("a complaint about a token that was passed points to no other", () => {
  expect(hinted("Invalid GitHub token", { env: { GITHUB_TOKEN: "made-up" } })).toBeUndefined();
});

test("a dying server's hint names the variable, and not its value", async () => {
  const box = sandbox();
  box.userConfig({ mcp: { s: scripted({ stderr: "A Shortcut api token is required\n", exitCode: 1 }) } });
  const { code, all } = await box.run(["call", "s_echo"], { env: { SHORTCUT_API_TOKEN: "made-up-value" } });
  expect(code).toBe(3);
  expect(all).toContain('"environment": {"SHORTCUT_API_TOKEN": "{env:SHORTCUT_API_TOKEN}"}');
  expect(all).not.toContain("made-up-value");
});
