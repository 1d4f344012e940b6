import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { argumentCandidates } from "../../src/permission/candidates.js";
import { Disk } from "../../src/permission/disk.js";
import { evaluate } from "../../src/permission/evaluate.js";
import { argumentValues } from "../../src/routing/argument-values.js";
import { sandbox } from "../support/sandbox.js";
import { judge, object, sorted, text } from "./judge.js";

const list = (items) => ({ type: "array", items });
const flag = (fallback) => ({ type: "boolean", default: fallback });
const each = (key, values) => values.map((value) => ({ [key]: value }));

async function expectActions(rules, schema, byAction, { box = sandbox(), ...tool } = {}) {
  expect(await sorted(await judge(box, rules, schema, tool), byAction)).toEqual(byAction);
}

test.each(["allow", "ask"])(
  "an argument that the tool does not declare does not turn a deny into %s",
  async (action) => {
    const rules = { "*": "deny", "path=src/**": action, "dryRun=true": action, "options.safe=true": action };
    await expectActions(rules, object({ paths: list(text), options: object({ depth: {} }) }), {
      deny: [{ paths: ["secret"], path: "src/a" }, { path: "src/a" }, { dryRun: true }, { options: { safe: true } }],
    });
    await expectActions(rules, object({ path: text, options: object({ safe: flag() }) }), {
      [action]: [{ path: "src/a" }, { path: "src/a", extra: 1 }, { options: { safe: true } }],
      deny: [{ "options.safe": true }, { Path: "src/a" }, { options: { safe: "true" } }],
    });
    await expectActions({ "*": "deny", "*=src/**": action }, object({ uri: text }), {
      deny: [{ uri: "secret", path: "src/a" }],
    });
    await expectActions(rules, { type: "object" }, { deny: [{ path: "src/a" }] });
  },
);

test("a member of another branch of a union earns no allow, and a member of a map does", async () => {
  const branch = (kind, more) => object({ kind: { const: kind }, ...more });
  const schema = { type: "object", oneOf: [branch("edit", { dryRun: flag() }), branch("wipe")] };
  await expectActions({ "*": "deny", "dryRun=true": "allow" }, schema, {
    allow: [{ kind: "edit", dryRun: true }],
    deny: [{ kind: "wipe", dryRun: true }],
  });
  await expectActions({ "*": "deny", "labels.env=dev": "allow" }, object({ labels: { type: "object" } }), {
    allow: [{ labels: { env: "dev" } }],
  });
});

test("an allowed path does not vouch for another path beside it", async () => {
  const schema = object({ path: text, paths: list(text), destination: text });
  await expectActions({ "*": "deny", "destination=out/**": "allow", "path=src/**": "allow" }, schema, {
    allow: [{ path: "src/a" }, { path: "src/a", paths: ["src/b"] }, { path: "src/a", destination: "out/a" }],
    deny: [
      { path: "src/a", paths: ["secret"] },
      { path: "secret", destination: "out/a" },
      { path: "src/a", pAtH: "secret" },
    ],
  });
  await expectActions({ "*": "deny", "destination=out/**": "allow", "path=*": "allow" }, schema, {
    allow: [{ path: "secret", destination: "out/a" }],
    deny: [{ path: "secret", destination: "src/a" }],
  });
});

test("a deny holds on every reading of a key", async () => {
  const schema = object({ edits: list(object({ oldText: text })) });
  await expectActions({ "edits.oldText=*KEEP*": "deny", "a.b.c=1": "deny" }, schema, {
    allow: [{ edits: [{ oldText: "x" }] }],
    deny: [
      { edits: [{ oldText: "KEEP" }], "edits.oldText": "x" },
      { edits: [{ oldText: "x" }], "edits.oldText": "KEEP" },
      { edits: [{ oldText: "x", OLDTEXT: "KEEP" }] },
      { editſ: [{ old_text: "KEEP" }] },
      { edits: '[{"oldText": "KEEP"}]' },
      { "a.b": { c: 1 }, a: { b: { c: 2 } } },
    ],
  });
});

test("two declared arguments that differ only in case stay apart", async () => {
  await expectActions({ "a=1": "deny" }, object({ a: {}, A: {} }), { allow: [{ A: 1 }], deny: [{ a: 1 }] });
});

test("a default is judged when its argument is left out or null", async () => {
  await expectActions({ "mode=wipe": "deny" }, object({ mode: { ...text, default: "wipe" } }), {
    allow: [{ mode: "keep" }],
    deny: [{}, { mode: null }, { MODE: "keep" }],
  });
  await expectActions({ "*": "deny", "dryRun=true": "allow" }, object({ dryRun: flag(true) }), {
    allow: [{}, { dryRun: true }],
    deny: each("dryRun", [null, false, "true"]).concat({ DryRun: false }),
  });
  await expectActions({ "*=private/**": "deny" }, object({ dir: { ...text, default: "private/x" } }), {
    allow: [{ dir: "src" }],
    deny: [{}],
  });
});

test("a default is judged inside objects, arrays, references and unions", async () => {
  const options = { $ref: "#/$defs/Options" };
  const schema = object(
    { options: { anyOf: [options, { type: "null" }] }, steps: list(options) },
    { $defs: { Options: object({ force: { $ref: "#/$defs/Force" }, next: options }), Force: flag(true) } },
  );
  await expectActions({ "options.force=true": "deny" }, schema, {
    allow: [{ options: { force: false } }],
    deny: [{}, { options: {} }, { options: null }],
  });
  await expectActions({ "steps.force=true": "deny", "*=x": "deny" }, schema, {
    allow: [{ steps: [{ force: false }] }],
    deny: [{ steps: [{ force: false }, {}] }],
  });
  const branch = (kind) => object({ kind: { const: kind }, mode: { default: kind } });
  const union = { type: "object", anyOf: [branch("keep"), branch("wipe")] };
  await expectActions({ "mode=wipe": "deny" }, union, { allow: [{ kind: "keep" }], deny: [{ kind: "wipe" }, {}] });
});

test("a deny holds for what a lenient server makes of a value", async () => {
  const schema = object({ dryRun: flag(), force: flag(false), loose: {}, mode: { enum: ["keep", "wipe"] } });
  await expectActions({ "dryRun=false": "deny" }, schema, {
    allow: [{ dryRun: true }],
    deny: [{}, ...each("dryRun", [false, "false", "False", "no", "", 0, null])],
  });
  await expectActions({ "force=true": "deny", "loose=false": "deny", "mode=wipe": "deny" }, schema, {
    allow: [{}, { force: false }, { loose: "yes" }, { mode: "KEEP" }],
    deny: [...each("force", ["false", 1, 2]), ...each("loose", ["False", 0, "off"]), { mode: " Wipe" }],
  });
});

test("a name in another Unicode form is the same file, link or text", async () => {
  const box = sandbox();
  const [composed, decomposed] = ["NFC", "NFD"].map((form) => "café".normalize(form));
  box.write(".env", "");
  box.write(`src/${decomposed}s/a`, "");
  symlinkSync("../.env", box.path(`src/${composed}`));
  symlinkSync("../.env", box.path("src/\u212aey"));
  const rules = { "*": "ask", "path=src/**": "allow", "path=.env": "deny", [`name=${composed}`]: "deny" };
  const byAction = {
    allow: [{ path: `src/${composed}s/a` }],
    deny: [...each("path", [`src/${decomposed}`, "src/Key"]), { name: decomposed }],
  };
  await expectActions(rules, object({ path: text, name: text }), byAction, { box });
});

test("percent-encoding does not change where a URL or its path leads", async () => {
  const schema = object({ url: text, path: text, endpoint: text });
  const paths = [
    "/%61dmin/x",
    "/%2561dmin/x",
    "//admin/x",
    "/a/%2e%2e/admin/x",
    "/admin%2fx",
    "/admin;a/x",
    "/admin?a",
  ];
  const rules = { "url=https://IN.test:443/admin/**": "deny", "path=/admin/**": "deny", "endpoint=/admin/**": "deny" };
  await expectActions(rules, schema, {
    allow: [{ url: "https://in.test/%61bout" }, { path: "/%61bout" }, { endpoint: "/about?to=admin" }],
    deny: paths.flatMap((path) => [{ path }, { endpoint: path }, { url: `https://in.test${path}` }]),
  });
  await expectActions({ "*": "deny", "url=https://in.test/café/**": "allow" }, schema, {
    allow: each("url", ["https://in.test/café/a", "https://in.test/%63af%c3%a9/a%20b"]),
    deny: each("url", ["https://in.test/café/..%2fadmin", "https://in.test/café%2fa"]),
  });
});

test("a folder is not moved when it holds a guarded file, or would put one in place", async () => {
  const box = sandbox();
  for (const file of ["app/deep/.env", "keys/main", "plain/a.txt", "staged/a.pem"]) box.write(file, "");
  const rules = { "*=**/.env": "deny", "*=keys/main": "deny", "*=certs/**/*.pem": "deny" };
  const schema = object({ source: text, destination: text });
  const move = (source, destination) => ({ source, destination });
  const byAction = {
    allow: [move("plain", "other"), move("staged", "other"), move("plain", "certs/new")],
    deny: [move("app", "other"), move("keys", "other"), move("plain", "keys"), move("staged", "certs/new")],
  };
  await expectActions(rules, schema, byAction, { box, name: "move_file" });
  await expectActions(rules, schema, { allow: [{ source: "app" }, { source: "keys" }] }, { box, name: "list" });
});

test("however many paths and rules there are, each path is resolved once and each glob once", () => {
  const { project, home } = sandbox();
  const asked = { readings: 0, anchors: 0 };
  const real = new Disk(home, [project]);
  const counted = (name, method) => (path) => ++asked[name] && real[method](path);
  const disk = { readings: counted("readings", "readings"), follow: counted("anchors", "follow") };
  const paths = Array.from({ length: 1000 }, (_, at) => `src/${at}.ts`);
  const rules = Array.from({ length: 30 }, (_, at) => ({
    pattern: "t",
    argument: `${at % 2 ? "*" : "paths"}=private${at}/**`,
    action: "deny",
  }));
  const candidates = argumentCandidates(argumentValues({ paths }), { disk: () => disk, globs: [], project, home });
  expect(evaluate(rules, { id: "t", candidates }).action).toBe("allow");
  expect(asked).toEqual({ readings: 1000, anchors: 30 });
});
