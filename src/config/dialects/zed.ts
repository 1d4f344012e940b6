import { isObject } from "../../base/json.js";
import { valueAt } from "../document.js";
import { isDefining } from "../model.js";
import type { Dialect } from "./dialect.js";
import { fromSeconds } from "./draft.js";
import { readZedPermissions } from "./zed-permissions.js";

const ROOT = "context_servers";

export const zed: Dialect = {
  root: ROOT,
  adapt(draft) {
    const { name, fields, file, layer } = draft;
    if (!isDefining(draft) && ("settings" in draft.written || fields.source === "extension")) {
      const message = `"${name}" belongs to a Zed extension, and has no command that could be run here.`;
      layer.problems.push({ file: file.path, line: draft.lineOf([]), message, severity: "note" });
      draft.fields = {};
      return;
    }
    draft.take("source");
    if (isObject(fields.command)) {
      const { path, ...beside } = fields.command;
      Object.assign(fields, Object.fromEntries(Object.entries(beside).filter(([, value]) => value !== null)));
      fields.command = [path];
    }
    const timeout = fields.timeout ?? file.document.value.context_server_timeout;
    if (timeout != null && isDefining(draft)) fields.timeout = fromSeconds(timeout);
  },

  finish(sections) {
    const servers = new Set(sections.flatMap(({ layer }) => layer.entries.map(({ name }) => name)));
    for (const section of sections) readZedPermissions(section, [...servers]);
    // A switch that has `settings` looks like an extension's entry, but also holds for a server beneath it.
    sections.forEach(({ document }, at) => {
      for (const entry of sections.slice(0, at).flatMap(({ layer }) => layer.entries)) {
        const above = valueAt(document.value, [ROOT, entry.name]);
        if (!isObject(above) || !("settings" in above) || above.enabled !== false) continue;
        entry.fields.enabled = false;
        entry.hasOutsideSwitch = true;
      }
    });
  },
};
