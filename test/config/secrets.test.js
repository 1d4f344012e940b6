import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { maskedFields, targetOf } from "../../src/config/display.js";
import { literalSecrets } from "../../src/config/literal-secrets.js";
import { Redactor } from "../../src/output/redact.js";
import { madeUp } from "./made-up-tokens.js";

const SECRET = "made1234up5678";

test.each([
  { environment: { DB: `Server=db;User Id=sa;Password=${SECRET};` } },
  { environment: { DB: `Driver=x;Uid=sa;Pwd=${SECRET}` } },
  { environment: { HEADERS: `{"Authorization": "Bearer ${SECRET}"}` } },
  { environment: { AWS_SECRET_ACCESS_KEY: `/JalrXUtnFemiK7mdEngbPxRfi${SECRET}` } },
  { command: ["a", `Server=db;Password='my pass;${SECRET}';Encrypt=true`] },
  { command: ["a", `Server=db; Password = ${SECRET};`] },
  { command: ["a", "--api-key", `${SECRET}.key`] },
  { command: ["a", `jdbc:sqlserver://db;user=me;password=${SECRET}`] },
  { command: ["a", `host=db user=me password=${SECRET}`] },
  { command: ["a", "--config", `{"apiKey":"${SECRET}"}`] },
])("a secret inside a longer value is found and masked: %j", (fields) => {
  expect(literalSecrets("s", fields)).toHaveLength(1);
  expect(JSON.stringify(maskedFields(fields))).not.toContain(SECRET);
});

test.each([
  { environment: { GOOGLE_APPLICATION_CREDENTIALS: "keys/account.json" } },
  { environment: { TOKEN: "/run/secrets/token" } },
  { environment: { DB: "Server=db;Password={env:DB_PASSWORD};" } },
  { command: ["a", '{"apiKey":"{env:KEY}"}'] },
  { environment: { DB: "Server=db;Password='{env:PW}';Uid=me;PWD={{env:PW}}" } },
  { environment: { SSH_KEY: "/EFS/keys/id" } },
  { command: ["a", '{"key":"name","auth":"oauth"}'] },
  { description: "Pass token=yours" },
])("a path, a placeholder or prose is none: %j", (fields) => {
  expect(literalSecrets("s", fields)).toEqual([]);
});

const { hex, digits, lower, upper, mixed, base64url, uuid } = madeUp("secret scan");
const env = (name, value) => ({ environment: { [name]: value } });
const args = (...words) => ({ command: ["server", ...words] });

test.each([
  "$CONTEXT7_API_KEY",
  "$api_key",
  "${API_KEY}",
  "$env:API_KEY",
  "%API_KEY%",
  "$(pass show work)",
  "`pass show work`",
  "{{ secrets.key }}",
  "{cmd:gh auth token}",
  "{keychain:github}",
  "op://Private/GitHub/token",
  "vault:kv/github#token",
  "@Microsoft.KeyVault(VaultName=v;SecretName=s)",
])("a reference to a secret is no secret: %s", (value) => {
  const places = [env("API_KEY", value), args("--token", value), { headers: { Authorization: `Bearer ${value}` } }];
  expect(places.flatMap((fields) => literalSecrets("s", fields))).toEqual([]);
});

test.each([
  "REPLACE_ME",
  "changeme",
  "<token>",
  "[key]",
  "your-key-here",
  "API_KEY",
  "TODO",
  "xxxx",
  "sk-...",
  `ghp_${"x".repeat(36)}`,
])("a stand-in is no secret: %s", (value) => {
  expect(literalSecrets("s", env("API_KEY", value))).toEqual([]);
});

test.each([
  env("JIRA_PROJECT_KEY", "WEB"),
  env("AUTH_REGION", "ap-southeast-2"),
  env("TOKEN_ISSUER", "https://login.example.com/"),
  env("CLERK_PUBLISHABLE_KEY", `pk_test_${mixed(30)}`),
  env("DB", "postgres://postgres:postgres@localhost/dev"),
  env("SENTRY_DSN", `https://${hex(32)}@o1.ingest.sentry.io/1`),
  args("--auth", "azure-cli"),
  args("--key", "created_at"),
  args("sk-learn-model-context-server"),
  args(`https://git.example.com/team/server.git@${hex(40)}`),
  { url: `https://mcp.example.com/tenants/${uuid()}/mcp?projectId=${uuid()}` },
  { url: "https://mcp.example.com/2025-11-25/v1beta2/ListAllOpenPullRequests" },
])("a setting or an id is no secret: %j", (fields) => {
  expect(literalSecrets("s", fields)).toEqual([]);
});

test.each([
  ["a long random part of a URL's path", mixed(32), (value) => ({ url: `https://mcp.example.com/s/${value}/mcp` })],
  ["a UUID in a URL's path", uuid(), (value) => args("mcp-remote", `https://mcp.example.com/${value}/sse`)],
  ["a random parameter of any name", base64url(40), (value) => ({ url: `https://mcp.example.com/?code=${value}` })],
  ["a token as a URL's user", hex(40), (value) => env("REMOTE", `https://${value}@git.example.com/a.git`)],
  [
    "a Slack webhook",
    `T${upper(8)}/B${upper(10)}/${mixed(24)}`,
    (value) => env("HOOK", `https://hooks.slack.com/services/${value}`),
  ],
  [
    "a Discord webhook",
    base64url(68),
    (value) => env("HOOK", `https://discord.com/api/webhooks/${digits(19)}/${value}`),
  ],
  ["a list of keys", `${lower(24)},${lower(24)}`, (value) => env("API_KEYS", value)],
  ["a member of a list", lower(24), (value) => env("HEADERS", `team=core,api-key=${value}`)],
  ["escaped JSON", lower(24), (value) => args("--config", `{\\"apiKey\\":\\"${value}\\"}`)],
  ["JSON encoded twice", lower(24), (value) => args("--config", JSON.stringify(JSON.stringify({ apiKey: value })))],
  ["a bearer token under any name", mixed(32), (value) => ({ headers: { "X-Forward": `Bearer ${value}` } })],
  ["a random value under a vague name", hex(32), (value) => args("--key", value)],
  ["a login under a vague name", "me:plain-words", (value) => args("--auth", value)],
  ["a password of plain words", "plain-words", (value) => env("DB_PASSWORD_PROD", value)],
  ["a password that begins like a variable", "$ummer-house", (value) => env("DB_PASSWORD", value)],
  ["a token that begins like a stand-in", `example_${mixed(32)}`, (value) => env("API_KEY", value)],
  ["a placeholder's default", mixed(24), (value) => env("API_KEY", `{env:API_KEY:-${value}}`)],
  ["a token in a placeholder's command", `ghp_${mixed(36)}`, (value) => env("A", `{cmd:echo ${value} }`)],
])("%s is found", (_, value, fields) => {
  expect(literalSecrets("s", fields(value))).toMatchObject([{ value }]);
});

test("what the scan lets pass under a secret's name is still masked", () => {
  expect(maskedFields({ ...env("API_KEY", "REPLACE_ME"), ...args("--auth", "azure-cli") })).toEqual({
    ...env("API_KEY", "***"),
    ...args("--auth", "***"),
  });
});

test("a Slack webhook is masked in any text", () => {
  const start = "https://hooks.slack.com/services/";
  expect(new Redactor().text(`${start}T${upper(8)}/B${upper(10)}/${mixed(24)}`)).toBe(`${start}***`);
});

// A search that took quadratic time would not end within the runner's limit.
test.each(["\\", "A", "aB1", "https://", "https://a/", "Bearer ", ",a=", "sk-", "eyJ-"])(
  "256 KB of %j is scanned",
  (unit) => {
    const text = unit.repeat(2 ** 18 / unit.length);
    expect(
      literalSecrets("s", { environment: { A: text, API_KEY: `#${text}#` } }).map(({ variable }) => variable),
    ).toContain("API_KEY");
  },
);

test("a long random part of a URL's path is masked where the entry is shown", () => {
  const part = createHash("sha256").update("made up").digest("base64url");
  expect(targetOf({ type: "remote", fields: { url: `https://hooks.test/s/${part}/mcp` } })).toBe(
    "https://hooks.test/s/***/mcp",
  );
});
