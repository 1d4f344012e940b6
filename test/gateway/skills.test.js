import { expect, test } from "vitest";
import { bareClient, puppet } from "./bare-client.js";

const SKILLS = "io.modelcontextprotocol/skills";
const skill = (name) => ({
  uri: `skill://${name}/SKILL.md`,
  frontmatter: { name, description: "A skill." },
  resources: [{ uri: `skill://${name}/notes.md`, digest: "sha256:0", size: 1 }],
});
const server = (name, ...names) =>
  puppet({
    name,
    capabilities: { resources: {}, extensions: { [SKILLS]: { directoryRead: true } } },
    results: {
      "skills/list": { skills: names.map(skill) },
      "skills/get": { skill: skill(names[0]) },
      "resources/directory/read": {
        resources: ["notes.md", "key"].map((name) => ({ name, uri: `skill://${names[0]}/${name}` })),
      },
    },
  });

test("each server's skills are listed, fetched and read from that server, within the read rules", async () => {
  const mcp = { a: server("a", "pdf", "both", "secret"), b: server("b", "both") };
  const permission = { read: { "mcp:a:skill://secret/*": "deny", "*/key": "deny" } };
  const { greeting, result, request } = await bareClient({ mcp, permission }, { revision: "2026-07-28" });
  expect(greeting.result.capabilities.extensions[SKILLS]).toEqual({ directoryRead: true });
  const { skills } = await result("skills/list");
  expect(skills.map(({ resources }) => resources[0].uri)).toEqual([
    "skill://pdf/notes.md",
    "mcp:a:skill://both/notes.md",
    "mcp:b:skill://both/notes.md",
  ]);
  expect((await result("skills/get", { uri: skills[2].uri })).skill).toEqual(skills[2]);
  expect((await result("resources/read", { uri: "skill://pdf/notes.md" })).contents[0].text).toMatch(/^a has/);
  expect((await result("resources/directory/read", { uri: "skill://pdf" })).resources).toMatchObject([
    { name: "notes.md" },
  ]);
  expect((await request("skills/get", { uri: "skill://secret/SKILL.md" })).error.message).toContain("is denied");
});
