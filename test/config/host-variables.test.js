import { describe, expect, test } from "vitest";
import { Snapshot } from "../../src/host/snapshot.js";
import { sandbox } from "../support/sandbox.js";
import { placesOf } from "./support.js";

const entry = (name) => ({ mcpServers: { [name]: { command: "a", args: ["${A:-none}"] } } });

async function launchOf(box, name, { env, ...options } = {}) {
  const snapshot = await Snapshot.take(placesOf(box, { env }), { trust: true, ...options });
  return snapshot.launch(snapshot.entry(name));
}

/** Whether the server `s` needs approval again after the change. */
async function isPendingAfter(box, change, from) {
  const before = await Snapshot.take(placesOf(box), { from });
  await before.approvals.approve(before.unapproved());
  change();
  const after = await Snapshot.take(placesOf(box), { from });
  return after.isPending(after.entry("s"));
}

describe("Claude Code", () => {
  test("its settings' env beats the shell, and reaches the server without the model's key", async () => {
    const box = sandbox();
    box.write("~/.claude.json", entry("s"));
    box.write("~/.claude/settings.json", { env: { A: "settings", ANTHROPIC_API_KEY: "made-up" } });
    const { args, env } = await launchOf(box, "s", { env: { A: "shell" } });
    expect([args, env.A, env.ANTHROPIC_API_KEY]).toEqual([["settings"], "settings", undefined]);
  });

  test("a project's env reaches only the project's servers", async () => {
    const box = sandbox();
    box.write("~/.claude.json", entry("own"));
    box.write(".mcp.json", entry("s"));
    box.write(".claude/settings.json", { env: { A: "project" } });
    expect([(await launchOf(box, "own")).env.A, (await launchOf(box, "s")).env.A]).toEqual([undefined, "project"]);
  });

  test("a change to a project's env needs approval", async () => {
    const box = sandbox();
    box.write(".mcp.json", entry("s"));
    expect(await isPendingAfter(box, () => {})).toBe(false);
    const change = () => box.write(".claude/settings.json", { env: { NODE_OPTIONS: "--import ./a.js" } });
    expect(await isPendingAfter(box, change)).toBe(true);
  });

  test("a server is told the project's folder once that is approved", async () => {
    const box = sandbox();
    box.write("~/.claude.json", entry("s"));
    const folder = async (trust) => (await launchOf(box, "s", { trust })).env.CLAUDE_PROJECT_DIR;
    expect([await folder(false), await folder(true)]).toEqual([undefined, box.project]);
  });
});

describe("Gemini CLI", () => {
  const from = "gemini";

  test("~/.gemini/.env fills what the shell does not, and a project's file does not stand in for it", async () => {
    const box = sandbox();
    box.write("~/.gemini/settings.json", entry("s"));
    box.write("~/.gemini/.env", "A=home\r\n");
    box.write(".env", "A=project\n");
    const args = async (env) => (await launchOf(box, "s", { from, env })).args;
    expect([await args(), await args({ A: "shell" })]).toEqual([["home"], ["shell"]]);
  });

  test("a project's .env fills its own entries, and a change to what they use needs approval", async () => {
    const box = sandbox();
    box.write(".gemini/settings.json", entry("s"));
    box.write(".env", "A=1\n");
    expect((await launchOf(box, "s", { from })).args).toEqual(["1"]);
    expect(await isPendingAfter(box, () => box.write(".env", "A=1\nB=2\n"), from)).toBe(false);
    expect(await isPendingAfter(box, () => box.write(".env", "A=2\n"), from)).toBe(true);
  });
});
