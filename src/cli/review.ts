import { isObject, type JsonObject, mapStrings, parseJson, stableJson } from "../base/json.js";
import { shortPath } from "../base/places.js";
import { commandsIn } from "../config/deferred.js";
import { maskedFields, unmaskedTarget } from "../config/display.js";
import { describePlace } from "../config/load.js";
import { definitionOf, isDefining } from "../config/model.js";
import { referencesIn } from "../config/placeholders.js";
import { besideConfig } from "../connect/resolve.js";
import type { Snapshot } from "../host/snapshot.js";
import { Redactor } from "../output/redact.js";
import { describeReach, reachOf } from "../sandbox/grants.js";
import type { Approvable } from "../trust/approvals.js";
import type { Context } from "./context.js";
import { printDiff } from "./render/diff.js";
import { fieldsForReview, ReviewRedactor } from "./render/for-review.js";
import { bold, dim, type Printer, yellow } from "./render/printer.js";

const INDENT = "    ";

export async function askApproval(context: Context, items: Approvable[], snapshot: Snapshot): Promise<boolean> {
  printReview(context.err, items, snapshot);
  return context.ask({ kind: "confirm", message: "Approve this?" });
}

/** What each item would run, send and allow. Nothing is resolved, and nothing is cut short. */
export function printReview(usual: Printer, items: Approvable[], snapshot: Snapshot): void {
  const printer = usual.maskedBy(new ReviewRedactor());
  printer.line(bold(`${snapshot.places.project} asks for your approval`));
  for (const item of items) {
    const previous = item.kind === "rules" ? snapshot.projectRules.previous : snapshot.approvals.previous(item);
    const changed = yellow(previous === undefined ? "" : "  changed since you approved it");
    printer.line();
    if (item.kind === "server") printServer(printer, item, previous, snapshot);
    else if (item.kind === "folder") {
      printer.line(bold(item.name ? `The folder ${item.name}` : "This folder"));
      printer.line(
        INDENT,
        item.name
          ? "It is no longer a project of its own."
          : "Your own servers may start here, and so run its node_modules and .npmrc.",
      );
      for (const { project, rules } of snapshot.projectRules.former.filter(
        (former) => former.item.name === item.name,
      )) {
        printer.line(INDENT, yellow(`What you approved in ${project} will no longer hold here.`));
        if (rules.previous) printer.block(rules.previous, INDENT + INDENT);
      }
    } else {
      printer.line(bold(item.kind === "rules" ? "Permission rules and agents" : `Code in ${item.name}`), changed);
      if (previous === undefined || previous === item.content) printer.block(item.content, INDENT);
      else printDiff(printer, previous, item.content, INDENT);
    }
  }
  printer.line();
}

function printServer(printer: Printer, item: Approvable, previous: string | undefined, snapshot: Snapshot): void {
  const entry = snapshot.entry(item.name);
  const place = describePlace(entry.origin, snapshot.places);
  printer.line(
    bold(`Server ${entry.name}`),
    dim(`  ${place}`),
    yellow(previous === undefined ? "" : "  changed since you approved it"),
  );
  const isProjects = (path: string[]) => entry.originOf(path).scope === "project";
  const redactor = new Redactor();
  const shown = mapStrings(fieldsForReview(entry.fields, isProjects), (text, path) =>
    isProjects(path) ? text : redactor.text(text),
  ) as JsonObject;
  printer.line(INDENT, entry.type === "local" ? "Runs: " : "Contacts: ", unmaskedTarget(entry.type, shown));
  const { type: _type, command: _command, url: _url, enabled: _enabled, sandbox: _sandbox, ...rest } = shown;
  const reach = reachOf(entry);
  if (reach) printer.line(INDENT, reach.kind === "sandbox" ? describeReach(reach) : yellow(describeReach(reach)));
  for (const [key, value] of Object.entries(rest)) printer.line(INDENT, `${key}: ${JSON.stringify(value)}`);
  if (entry.projectSwitch === "overrides")
    printer.line(INDENT, yellow("It switches on a server that your own config switches off."));
  const definition = definitionOf(entry) ?? {};
  // On lines of their own, since a mask in the fields above could hide part of a command.
  for (const { path, command } of commandsIn(definition)) {
    const folder = shortPath(besideConfig(entry, path, ".", snapshot.places), snapshot.places);
    const text = isProjects(path) ? command : redactor.text(command);
    printer.line(INDENT, yellow(`Runs for ${path.join(".")}, in ${folder === "." ? "this folder" : folder}: ${text}`));
  }
  const references = [...new Set(referencesIn(stableJson(definition)))].filter((item) => !item.startsWith("command "));
  if (references.length > 0)
    printer.line(INDENT, yellow(`${entry.type === "local" ? "Is given" : "Is sent"}: ${references.join(", ")}`));
  if (previous !== undefined) printDiff(printer.maskedBy(redactor), masked(previous), masked(item.content), INDENT);
}

function masked(content: string): string {
  const parsed = parseJson(content);
  const whole = isObject(parsed) ? parsed : {};
  const isWrapped = isObject(whole.entry) && !isDefining({ fields: whole });
  return stableJson(maskedFields(isWrapped ? { ...Object(whole.entry), liveIn: whole.liveIn } : whole), 2);
}
