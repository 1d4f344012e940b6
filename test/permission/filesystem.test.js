import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attach } from "../gateway/clients.js";
import { sandbox } from "../support/sandbox.js";
import { reference } from "../support/servers.js";

const SECRET = "made-up secret";
const GUARDED = [".env", "vault/keys/main", "app/deep/.env"];
const LINKS = {
  "src/link": "../.env",
  "src/out": "../vault",
  "src/caf\u00e9": "../.env",
  "src/u\u0308ber": "../vault/keys",
};

const POLICIES = {
  "a list of denies": { "*=**/.env": "deny", "*=vault/keys/main": "deny" },
  "a list of allows": { "*": "deny", "path=src/**": "allow", "paths=src/**": "allow", "destination=src/**": "allow" },
  "one allow for every path": { "*": "deny", "*=src/**": "allow" },
};

function plant(box) {
  for (const name of ["src", "vault", "app", "moved"]) rmSync(box.path(name), { recursive: true, force: true });
  for (const file of GUARDED) box.write(file, `KEEP ${SECRET}`);
  box.write("src/a.txt", "KEEP open");
  mkdirSync(box.path("src/sub"));
  for (const [link, target] of Object.entries(LINKS)) symlinkSync(target, box.path(link));
}

/** Arguments for a tool: its own, filled with paths in many spellings, and decoys beside them. */
function argumentsFor({ properties = {} }, project) {
  const harmless = fc.constantFrom("src/a.txt", "src/new", "src/sub", "src/sub/new");
  const harmful = fc.constantFrom(
    ...[...GUARDED, "vault", "vault/keys", "app", "app/deep", "moved"],
    ...["src/link", "src/out", "src/out/keys/main", "src/cafe\u0301", "src/\u00fcber/main", "src/\u00fcber"],
  );
  const spelling = fc.constantFrom(
    ...[(path) => path, (path) => `${project}/${path}`, (path) => `./${path}/`, (path) => `src/sub/../../${path}`],
    ...[(path) => `src/out/../../${path}`, (path) => `file:///src/../../${path}`, (path) => `~/../project/${path}`],
    ...[(path) => `src/a\n/../../${path}`, (path) => `src/${"./".repeat(2100)}../${path}`, (path) => ` "${path}"`],
  );
  const spelt = fc.tuple(harmful, spelling).map(([path, spell]) => spell(path));
  const path = fc.oneof(harmless, harmful, spelt);
  const paths = fc.array(path, { minLength: 1, maxLength: 2 });
  const values = {
    ...{ path, source: path, destination: path, paths: fc.oneof(paths, paths.map(JSON.stringify)) },
    content: fc.constant("changed"),
    pattern: fc.constant("*"),
    edits: fc.constant([{ oldText: "KEEP", newText: "changed" }]),
  };
  const own = Object.fromEntries(Object.entries(values).filter(([key]) => key in properties));
  const decoys = {
    ...{ path: harmless, Path: harmless, destination: harmless, paths: harmless.map((one) => [one]) },
    ...{
      "edits.path": harmless,
      options: fc.record({ path: harmless }),
      dryRun: fc.constantFrom(true, false, null, "true"),
    },
  };
  return fc.tuple(fc.record(decoys, { requiredKeys: [] }), fc.record(own)).map((parts) => Object.assign({}, ...parts));
}

test.each(Object.keys(POLICIES))(
  "under %s, no call to the filesystem server reads or changes a denied file",
  async (name) => {
    const box = sandbox();
    box.userConfig({ mcp: { fs: reference("filesystem", box.project) }, permission: { "fs_*": POLICIES[name] } });
    plant(box);
    const { client, call } = await attach(box);
    const { tools } = await client.listTools();
    expect(tools.length).toBeGreaterThanOrEqual(14);
    const worked = new Set();
    const calls = fc.oneof(
      ...tools.map(({ name, inputSchema, annotations }) => ({
        weight: annotations.destructiveHint || name.includes("read") ? 4 : 1,
        arbitrary: fc.tuple(fc.constant(name), argumentsFor(inputSchema, box.project)),
      })),
    );
    const property = fc.asyncProperty(calls, async ([id, args]) => {
      const result = await call(id, args);
      const answer = JSON.stringify(result);
      const left = GUARDED.map((file) => existsSync(box.path(file)) && box.read(file));
      if (!result.isError) worked.add(id);
      if (!result.isError && !tools.find(({ name }) => name === id).annotations.readOnlyHint) plant(box);
      expect(answer).not.toContain(SECRET);
      expect(answer).not.toContain(Buffer.from(`KEEP ${SECRET}`).toString("base64"));
      expect(left).toEqual(GUARDED.map(() => `KEEP ${SECRET}`));
    });
    const moves = ["src/a.txt", "vault", "app"].map((source) => [["fs_move_file", { source, destination: "src/new" }]]);
    await fc.assert(property, { seed: 12, numRuns: 200, endOnFailure: true, examples: moves });
    // Refusing everything would pass too.
    expect([...worked]).toEqual(expect.arrayContaining(["fs_read_text_file", "fs_write_file", "fs_move_file"]));
  },
);

test("a deny on a default, or on a dotted key, stops the filesystem server's edit", async () => {
  const box = sandbox();
  const rules = { "dryRun=false": "deny", "edits.oldText=*KEEP*": "deny" };
  box.userConfig({ mcp: { fs: reference("filesystem", box.project) }, permission: { fs_edit_file: rules } });
  box.write("a.txt", "KEEP this");
  const { text } = await attach(box);
  const edit = (oldText, more) => text("fs_edit_file", { path: "a.txt", edits: [{ oldText, newText: "x" }], ...more });
  expect(await edit("this")).toContain("dryRun=false");
  expect(await edit("KEEP", { dryRun: true, "edits.oldText": "x" })).toContain("edits.oldText");
  expect(await edit("this", { dryRun: true })).toContain("+KEEP x");
  expect(box.read("a.txt")).toBe("KEEP this");
});
