import { basename, dirname, join } from "node:path";
import { HostError } from "../../base/errors.js";
import { followLinks } from "../../base/files.js";
import { isObject, type JsonObject } from "../../base/json.js";
import { isInside, type Places, shortPath } from "../../base/places.js";
import { maskedFields } from "../../config/display.js";
import type { Copy } from "../../edit/copies.js";
import { putEntry } from "../../edit/entries.js";
import { type EditPlan, type EditTarget, editFile, previewEdit } from "../../edit/file.js";
import type { Context } from "../context.js";
import { printDiff } from "../render/diff.js";
import { fieldsForReview, ReviewRedactor } from "../render/for-review.js";
import { bold, dim } from "../render/printer.js";

/** One server's entry in one file, before and after. */
export interface EntryChange {
  target: EditTarget;
  name: string;
  before?: unknown;
  after?: JsonObject;
  /** It is copied from a project's file, so agreeing to it may approve it. */
  isProjects?: boolean;
  plan: EditPlan;
}

export function copying({ entry: { name, origin }, target, fields, existing }: Copy, force = false): EntryChange {
  const plan: EditPlan = (file) => putEntry(file, name, fields, force);
  return { target, name, before: existing, after: fields, isProjects: origin.scope === "project", plan };
}

/** Shows the changes, asks on a terminal, and makes them in order. False if they were only shown. */
export async function makeChanges(
  context: Context,
  changes: EntryChange[],
  { dryRun, yes, beforeWrite }: { dryRun?: boolean; yes?: boolean; beforeWrite?: () => Promise<void> },
): Promise<boolean> {
  const files = [...new Set(changes.map(({ target }) => target.file))].flatMap((file) => {
    const own = changes.filter(({ target }) => target.file === file);
    const plan: EditPlan = (current) => own.flatMap((change) => change.plan(current));
    return own[0] ? { target: own[0].target, own, plan } : [];
  });
  // Every file is tried first, so that one that cannot be edited stops them all.
  for (const { target, plan } of files) {
    await refuseLinkOut(target.file, context.places);
    await previewEdit(target, plan);
  }

  const printer = context.flags.json ? context.err : context.out;
  for (const { target, own } of files) {
    printer.line(bold(shortPath(target.file, context.places)));
    for (const { name, before, after, isProjects = false } of own) {
      const old = context.redactor.text(shown(name, before, false));
      printDiff(
        isProjects ? printer.maskedBy(new ReviewRedactor()) : printer,
        old,
        shown(name, after, isProjects),
        "  ",
      );
    }
    printer.line();
  }
  if (dryRun) {
    printer.line(dim("Nothing was changed, because of --dry-run."));
    return false;
  }
  const mustAsk = changes.length > 0 && !yes && context.io.isInteractive;
  if (mustAsk && !(await context.ask({ kind: "confirm", message: "Make this change?", initial: true }))) {
    printer.line(dim("Nothing was changed."));
    return false;
  }
  await beforeWrite?.();
  for (const { target, plan } of files) await editFile(target, plan);
  return true;
}

/** A repository could link its config to the user's own, whose entries need no approval. */
async function refuseLinkOut(file: string, { project, home }: Places): Promise<void> {
  if (!isInside(project, file) || isInside(project, home)) return;
  const real = join(await followLinks(dirname(file)), basename(file));
  const target = await followLinks(real);
  if (isInside(project, target)) return;
  throw new HostError("config", `${file} leads out of the project, to ${target}.`, {
    hint: "Nothing was changed. Replace the link with a file.",
  });
}

export function changeReport({ target, name, before, after }: EntryChange) {
  const action = after ? (before ? "replace" : "add") : "remove";
  return { file: target.file, name, action, entry: after && maskedFields(after) };
}

function shown(name: string, entry: unknown, isProjects: boolean): string {
  if (!isObject(entry)) return "";
  const members = Object.entries(fieldsForReview(entry, () => isProjects)).filter(([, value]) => value !== undefined);
  return [name, ...members.map(([key, value]) => `  ${key}: ${JSON.stringify(value)}`)].join("\n");
}
