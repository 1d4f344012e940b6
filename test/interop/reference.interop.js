import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";
import { reference } from "../support/servers.js";
import { describeDifferential, LEGACY } from "./differential/differential.js";
import { EVERYTHING_STEPS, filesystemSteps, MEMORY_STEPS } from "./differential/steps.js";
import { call } from "./differential/tour.js";

describe("server-filesystem", () => {
  const folderIn = (home) => join(home, "files");
  describeDifferential(LEGACY, {
    entry: (home) => reference("filesystem", folderIn(home)),
    steps: (home) => filesystemSteps(folderIn(home)),
    prepare(home) {
      rmSync(folderIn(home), { recursive: true, force: true });
      mkdirSync(folderIn(home));
    },
  });
});

describe("server-memory", () => {
  describeDifferential(LEGACY, {
    entry: (home) => ({ ...reference("memory"), environment: { MEMORY_FILE_PATH: join(home, "memory.jsonl") } }),
    steps: () => MEMORY_STEPS,
  });
});

describe("server-everything", () => {
  describeDifferential(LEGACY, {
    entry: () => reference("everything"),
    steps: () => EVERYTHING_STEPS,
    capabilities: { tasks: { requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } } },
  });
  describeDifferential(LEGACY, {
    entry: () => reference("everything"),
    steps: () => ({ roots: call("get-roots-list") }),
    relaysRoots: true,
    title: " whose roots are passed on",
  });
});
