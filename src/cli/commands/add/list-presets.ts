import { stableJson } from "../../../base/json.js";
import { targetOf } from "../../../config/display.js";
import { homePlaceholder } from "../../../config/placeholders.js";
import { presets } from "../../../edit/presets.js";
import type { Context } from "../../context.js";
import { bold, dim } from "../../render/printer.js";

export function listPresets(context: Context): undefined {
  const all = presets().map(({ name, about, operand, history, entry }) => {
    const fields = entry(operand ? [operand.usage.replace(/\W/g, "")] : []);
    const target = targetOf({ type: fields.type === "remote" ? "remote" : "local", fields });
    const variables = [
      ...stableJson(fields)
        .replaceAll(homePlaceholder(), "")
        .matchAll(/\{env:(\w+)\}/g),
    ].map((match) => match[1]);
    return {
      name,
      usage: `${name} ${operand?.usage ?? ""}`.trim(),
      description: about,
      target,
      variables,
      note: history,
    };
  });
  if (context.flags.json) return void context.printJson({ presets: all });
  const width = Math.max(...all.map(({ usage }) => usage.length)) + 2;
  for (const { usage, description, target, variables, note } of all) {
    const indent = " ".repeat(width);
    context.out.line(bold(usage.padEnd(width)), description);
    context.out.line(indent, dim(target));
    if (variables.length > 0) context.out.line(indent, `Needs ${variables.join(", ")}`);
    if (note) context.out.prose(note, indent);
  }
}
