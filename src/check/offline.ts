import { count } from "../base/words.js";
import type { ServerEntry } from "../config/model.js";
import type { Snapshot } from "../host/snapshot.js";
import type { Redactor } from "../output/redact.js";
import { configChecks, problemCheck } from "./config.js";
import { unlockedCheck } from "./drift.js";
import { entryWarnings } from "./lint-config.js";
import { type Check, warningsAsFailures } from "./result.js";
import { secretChecks } from "./secrets.js";

/** The checks that only read files, with secrets masked. No placeholder is resolved, so no approval is needed. */
export async function runOfflineChecks(
  snapshot: Snapshot,
  redactor: Redactor,
  { names, strict }: { names: string[]; strict: boolean },
): Promise<Check[]> {
  const named = [...new Set(names)].map((name) => snapshot.entry(name));
  const entries = named.length > 0 ? named : snapshot.servers.filter(({ enabled }) => enabled);
  const secrets = await secretChecks(snapshot, names, redactor);
  const clean: Check = { name: "secret", outcome: "pass", message: `None in ${count(secrets.files, "project file")}` };
  const checks = [
    ...entries.flatMap((entry) => entryChecks(entry, snapshot)),
    ...(secrets.checks.length > 0 ? secrets.checks : [clean]),
    ...configChecks(snapshot, names, [], []),
  ];
  return redactor.data(strict ? warningsAsFailures(checks) : checks);
}

function entryChecks(entry: ServerEntry, snapshot: Snapshot): Check[] {
  const { name: server, definition, origin, enabled } = entry;
  if ("severity" in definition) return [{ ...problemCheck(definition, snapshot), server }];
  const isExcused = !enabled || definition.check?.optional;
  const lock = isExcused ? [] : unlockedCheck(entry, snapshot);
  return [...lock.map((check) => ({ ...check, server, at: origin })), ...entryWarnings(entry)];
}
