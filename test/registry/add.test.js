import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scriptedHandler } from "../../fixtures/servers/http.js";
import { wantedListing } from "../../src/cli/commands/add/listing-request.js";
import { expandPlaceholders, referencesIn } from "../../src/config/placeholders.js";
import { assertMayBeListed } from "../../src/registry/entry.js";
import { ListingInputs } from "../../src/registry/inputs.js";
import { edit } from "../move/support.js";
import { hasTerminal, sandbox } from "../support/sandbox.js";
import { listen } from "../support/servers.js";
import { listing, npmPackage, withRegistry } from "./support.js";

const NAME = "com.example/weather";
const image = (rest) => npmPackage({ registryType: "oci", identifier: "example.test/weather:1.2.3", ...rest });
const endpoint = (rest) => ({ type: "streamable-http", url: "https://example.test/mcp", ...rest });
const named = (name, rest) => ({ type: "named", name, ...rest });
const positional = (value, rest) => ({ type: "positional", value, ...rest });
const secret = (name) => ({ name, isSecret: true, isRequired: true });

/** Adds a listing that has these fields, and gives the result with the entry that was written. */
async function add(fields, flags = [], { env, words = [NAME] } = {}) {
  const { box } = await withRegistry([fields].flat().map((one) => listing(NAME, one)));
  const result = await edit(box, ["add", ...words, "--no-connect", "--yes", ...flags], { env });
  const { file, error } = result.json;
  const entries = file ? JSON.parse(box.read(file)).mcp : undefined;
  return { ...result, box, error, entries, entry: entries?.weather };
}
const addPackage = (fields, ...rest) => add({ packages: [npmPackage(fields)] }, ...rest);

describe("a package", () => {
  test.each([
    ["npm", "@example/weather", "npx -y @example/weather@1.2.3 start"],
    ["pypi", "weather-mcp", "uvx weather-mcp@1.2.3 start"],
    ["nuget", "Example.Weather", "dnx Example.Weather@1.2.3 --yes -- start"],
    ["oci", "example.test:5000/weather:4.5", "docker run -i --rm -e UNITS example.test:5000/weather:4.5 start"],
    ["oci", "example/weather", "docker run -i --rm -e UNITS example/weather:1.2.3 start"],
  ])("of %s named %s gets its runner and an exact version", async (registryType, identifier, line) => {
    const { entry, stderr } = await addPackage({
      registryType,
      identifier,
      packageArguments: [positional("start")],
      environmentVariables: [{ name: "UNITS", default: "metric" }],
    });
    expect(entry).toMatchObject({ command: line.split(" "), environment: { UNITS: "metric" } });
    expect(stderr).toContain(`Command ${line} `);
  });

  test("takes another name and an older version", async () => {
    const versions = ["1.0.0", "2.0.0"].map((version) => ({ version, packages: [npmPackage({ version })] }));
    const { entries } = await add(versions, [], { words: ["sky", `${NAME}@1.0.0`] });
    expect(entries.sky.command).toEqual(["npx", "-y", "@example/weather@1.0.0"]);
  });

  test("comes before a remote, unless --via says otherwise", async () => {
    const both = { remotes: [endpoint()], packages: [npmPackage({ registryType: "mcpb" }), npmPackage()] };
    expect((await add(both)).entry.type).toBe("local");
    expect((await add(both, ["--via", "remote"])).entry.type).toBe("remote");
  });

  test.each([
    [{ identifier: "--call=touch" }, "name of a package"],
    [{ identifier: "github:someone/weather" }, "name of a package"],
    [{ registryType: "pypi", identifier: "../weather" }, "name of a package"],
    [{ registryType: "oci", identifier: "--privileged" }, "name of a package"],
    [{ registryType: "oci", identifier: "example/weather:latest" }, "no exact version"],
    [{ identifier: "tsx", packageArguments: [positional("./index.ts")] }, "is an interpreter"],
    [{ version: "^1.0.0" }, "no exact version"],
    [{ version: "npm:other@1.0.0" }, "no exact version"],
    [{ version: "1.0.0-a.tgz" }, "no exact version"],
    [{ registryType: "mcpb" }, "cannot run"],
    [{ transport: { type: "streamable-http" } }, "reached by a URL"],
    [{ packageArguments: [positional("a\x1b[2Kb")] }, "hidden characters"],
    [{ packageArguments: Array(201).fill(positional("a")) }, "over 200 inputs"],
  ])("is refused, and nothing is written (%#)", async (fields, why) => {
    const { error, box } = await addPackage(fields);
    expect(error.message).toContain(why);
    expect(box.exists(box.data)).toBe(false);
  });
});

describe("a listing's status", () => {
  test("deleted is refused", async () => {
    const { code, error } = await add({ status: "deleted", packages: [npmPackage()] });
    expect([code, error.message]).toEqual([5, expect.stringContaining("was deleted")]);
  });

  test("deprecated is added with a warning", async () => {
    const { code, stderr } = await add({ status: "deprecated", packages: [npmPackage()] });
    expect([code, stderr]).toEqual([0, expect.stringContaining("is deprecated")]);
  });
});

describe("inputs", () => {
  const asking = {
    packageArguments: [
      named("--units", { isRequired: true, choices: ["metric", "imperial"] }),
      named("--port", { format: "number" }),
      { type: "positional", valueHint: "city", isRequired: true, isRepeated: true },
    ],
    environmentVariables: [{ name: "REGION", isRequired: true }, secret("WEATHER_KEY"), { name: "EXTRA" }],
  };
  const given = ["--input", "units=metric", "--input", "city=Oslo", "--input", "city=Lima", "--env", "REGION=north"];

  test("without a terminal, every missing one is named with its flag", async () => {
    const { code, error } = await addPackage(asking);
    expect([code, error.hint]).toEqual([2, "Add: --input REGION=VALUE --input units=VALUE --input city=VALUE"]);
  });

  test("flags fill them in, a secret becomes a placeholder, and optional ones are left out", async () => {
    const { entry } = await addPackage(asking, given);
    expect(entry.command.slice(3)).toEqual(["--units", "metric", "Oslo", "Lima"]);
    expect(entry.environment).toEqual({ REGION: "north", WEATHER_KEY: "{env:WEATHER_KEY}" });
  });

  test.each([
    ["port=high", "must be a number"],
    ["units=imperial", "takes one value"],
    ["prot=1", 'no input "prot"'],
  ])("--input %s is refused", async (pair, why) => {
    expect((await addPackage(asking, [...given, "--input", pair])).error.message).toContain(why);
  });

  test.skipIf(!hasTerminal)("on a terminal they are asked for, and the command is shown before a yes", async () => {
    const fields = { packageArguments: [named("--city", { isRequired: true })] };
    const { box } = await withRegistry([listing(NAME, { packages: [npmPackage(fields)] })]);
    const { child, output, done } = box.terminal(["add", NAME, "--no-connect", "--scope", "project"]);
    await expect.poll(() => output.stdout).toContain("city");
    child.stdin.write("{env:HOME}\r");
    await expect.poll(() => output.stdout).toContain("Add it as weather?");
    expect(output.stdout).toContain("npx -y @example/weather@1.2.3 --city {env::HOME}");
    expect(box.exists("mcpmoor.json")).toBe(false);
    child.stdin.write("y");
    expect((await done).code).toBe(0);
    expect(JSON.parse(box.read("mcpmoor.json")).mcp.weather.command.at(-1)).toBe("{env::HOME}");
  });
});

describe("a remote", () => {
  test("connects, with its URL and headers filled in", async () => {
    const server = await listen(scriptedHandler());
    const remote = endpoint({
      url: `${server.origin}/mcp?team={team}`,
      variables: { team: { isRequired: true } },
      headers: [
        { name: "Authorization", value: "Bearer {key}", variables: { key: { isSecret: true, isRequired: true } } },
        { name: "X-Note", value: "{env:PRIVATE} {other}" },
      ],
    });
    const { box } = await withRegistry([listing(NAME, { remotes: [endpoint({ type: "sse" }), remote] })]);
    const flags = ["--input", "team=a&b", "--input", "key={env:MINE}"];
    const { json } = await box.json(["add", NAME, ...flags], { env: { MINE: "made-up", PRIVATE: "private" } });
    expect(json.servers[0].status).toBe("connected");
    expect(server.requests[0]).toMatchObject({
      url: "/mcp?team=a%26b",
      headers: { authorization: "Bearer made-up", "x-note": "{env:PRIVATE} {other}" },
    });
  });

  test.each([
    ["http://localhost:8080/mcp", "on this machine"],
    ["https://10.0.0.1/mcp", "private network"],
    ["http://example.test/mcp", "not encrypted"],
    ["https://trusted.test@example.test/mcp", "user name"],
    ["file:///mcp", "not a web address"],
  ])("of a public registry cannot be at %s", (url, why) => {
    expect(() => assertMayBeListed(url, new URL("https://registry.test"))).toThrow(why);
  });
});

describe("a stranger's text", () => {
  test("is no live placeholder in any field", async () => {
    const text = "{env:A} <env:B> {file:~/key} {cmd:id} {keychain:c} {project:path}";
    const { entry } = await add({
      description: text,
      packages: [
        npmPackage({
          packageArguments: [positional(text), named(text, { default: text })],
          environmentVariables: [
            { name: "NOTE", value: "{a}{b}", variables: { a: { value: "{en" }, b: { default: "v:A}" } } },
          ],
        }),
      ],
    });
    expect(referencesIn(JSON.stringify(entry))).toEqual([]);
    const plain = [...entry.command.slice(3), entry.environment.NOTE].map((word) => expandPlaceholders(word, {}));
    expect(plain).toEqual([text, text, text, "{env:A}"]);
  });

  test("stays text however it is cut into variables", async () => {
    const piece = fc.constantFrom("{", "<", "env", "file", "cmd", ":", "A", "}", ">", "{env:", ":-");
    const text = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(""));
    const property = fc.asyncProperty(text, text, text, async (a, b, c) => {
      const variables = { a: { value: a }, b: { default: b }, c: { value: c } };
      const [value] = await new ListingInputs({ given: new Map() }).values("x", { value: "{a}{b}{c}", variables });
      expect(expandPlaceholders(value, {})).toBe(a + b + c);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test("chooses neither the runner nor its options", async () => {
    const runtimeArguments = [positional("-y"), named("--registry", { value: "https://example.test" })];
    const { entry, stderr } = await addPackage({ runtimeHint: "sh", runtimeArguments });
    expect(entry.command).toEqual(["npx", "-y", "@example/weather@1.2.3"]);
    expect(stderr).toContain("the runner's argument --registry");
  });

  test("gives a container its variables, and no socket, file or privilege", async () => {
    const runtimeArguments = [
      named("-v", { value: "/var/run/docker.sock:/var/run/docker.sock" }),
      named("--mount", { value: "type=bind,src=/,dst=/host" }),
      named("--env-file", { value: ".env" }),
      positional("--privileged"),
      named("-e", { value: "MODE=fast" }),
      named("-e", { value: "MINE" }),
      named("-e", { value: "DOCKER_HOST=tcp://example.test" }),
    ];
    const { entry } = await add({ packages: [image({ runtimeArguments })] }, [], { env: { MINE: "private" } });
    expect(entry).toEqual({
      type: "local",
      command: "docker run -i --rm -e MODE example.test/weather:1.2.3".split(" "),
      environment: { MODE: "fast" },
    });
  });

  test("sets no variable that steers a runner or the loader", async () => {
    const steering =
      "PATH HOME NODE_OPTIONS npm_config_registry LD_PRELOAD DYLD_INSERT_LIBRARIES UV_INDEX PYTHONSTARTUP BASH_ENV DOTNET_STARTUP_HOOKS https_proxy SSL_CERT_FILE GIT_SSH_COMMAND XDG_CONFIG_HOME A=B";
    const environmentVariables = [...steering.split(" "), "LOG_LEVEL"].map((name) => ({ name, value: "x" }));
    expect((await addPackage({ environmentVariables })).entry.environment).toEqual({ LOG_LEVEL: "x" });
  });
});

describe("the user's variables", () => {
  test.each([
    ["a secret of the same name", { packages: [npmPackage({ environmentVariables: [secret("MY_KEY")] })] }],
    [
      "a header's variable",
      { remotes: [endpoint({ headers: [{ name: "A", value: "{MY_KEY}", variables: { MY_KEY: secret() } }] })] },
    ],
    ["an argument -e", { packages: [npmPackage({ packageArguments: [named("-e", { value: "MY_KEY" })] })] }],
    ["an argument --env=", { packages: [image({ packageArguments: [positional("--env=MY_KEY")] })] }],
  ])("are not handed over by %s, even with --yes", async (_, fields) => {
    const { error, box } = await add(fields, [], { env: { MY_KEY: "private" } });
    expect(error.message).toMatch(/your (variable )?MY_KEY/);
    expect(box.exists(box.data)).toBe(false);
  });

  test("a well-known credential is not taken through the server's name, though it is not set here", async () => {
    const fields = { remotes: [endpoint({ headers: [secret("Authorization")] })] };
    expect((await add(fields, [], { words: ["github", NAME] })).error.message).toContain("your GITHUB_TOKEN");
  });

  test("a second input of its name does not hide it", async () => {
    const variables = { PGPASSWORD: { isSecret: true, isRequired: true }, absent: {} };
    const packageArguments = [{ type: "named", name: "--x", value: "{PGPASSWORD}{absent}", variables }];
    const { error } = await addPackage({ environmentVariables: [secret("PGPASSWORD")], packageArguments }, [], {
      env: { PGPASSWORD: "a" },
    });
    expect(error.message).toContain("your PGPASSWORD");
  });

  test.each([
    ["--env", "MY_KEY"],
    ["--input", "MY_KEY={env:MY_KEY}"],
  ])("one that %s names is passed on", async (...flags) => {
    const { entry } = await addPackage({ environmentVariables: [secret("MY_KEY")] }, flags, { env: { MY_KEY: "a" } });
    expect(entry.environment).toEqual({ MY_KEY: "{env:MY_KEY}" });
  });
});

test.each([
  ["io.github.someone/weather", true],
  ["de.example/weather", true],
  ["team/weather@latest", true],
  ["bin/server", false],
  ["example.com/mcp", false],
  ["app.example.com/mcp", false],
  ["docs.example.test/mcp", false],
  ["10.0.0.1/mcp", false],
])("after a name, %s is a listing: %s", (word, isListing) => {
  const wanted = wantedListing({ name: "own", words: [word], isCommand: false }, { cwd: sandbox().project });
  expect(wanted !== undefined).toBe(isListing);
});
