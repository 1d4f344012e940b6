import { HostError } from "../../../base/errors.js";
import { Snapshot } from "../../../host/snapshot.js";
import { type Approvable, Approvals } from "../../../trust/approvals.js";
import { serverItem } from "../../../trust/items.js";
import type { Handler } from "../../command.js";
import type { Context } from "../../context.js";
import { green } from "../../render/printer.js";
import { printReview } from "../../review.js";

export const trust: Handler<{ yes?: boolean; revoke?: boolean }> = async (context, names, { yes, revoke }) => {
  if (revoke) return withdraw(context, names);
  const { places, flags, io } = context;
  if (flags.config !== undefined) throw new HostError("usage", "A file named with --config needs no approval.");
  const snapshot = await Snapshot.take(places, { ...context.snapshotOptions, trust: false });
  const named = names.map((name) => serverItem(snapshot.entry(name), places));
  const items = names.length > 0 ? named.filter((item) => !snapshot.approvals.has(item)) : snapshot.unapproved();

  if (items.length > 0) {
    printReview(flags.json ? context.err : context.out, items, snapshot);
    if (!yes && !io.isInteractive) {
      throw new HostError("pending_approval", "Nothing was approved, because there is no terminal to ask on.", {
        hint: "To approve the above, add --yes.",
      });
    }
    if (!yes && !(await context.ask({ kind: "confirm", message: "Approve this?" })))
      throw new HostError("pending_approval", "Nothing was approved.");
    await snapshot.approvals.approve(items);
  }
  if (flags.json)
    context.printJson({ project: places.project, approved: items.map(({ kind, name }) => ({ kind, name })) });
  else context.out.line(green("✓"), items.length > 0 ? " Approved." : " Everything here is already approved.");
};

/** It needs no config: approval can be withdrawn from a project whose files are broken or gone. */
async function withdraw(context: Context, names: string[]): Promise<undefined> {
  const approvals = new Approvals(context.places);
  const items = names.map((name): Approvable => ({ kind: "server", name, content: "" }));
  const unknown = items.find((item) => approvals.previous(item) === undefined);
  if (unknown)
    throw new HostError("unknown_name", `No server "${unknown.name}" is approved here.`, {
      hint: "To see the servers, run: mcp config",
    });
  await approvals.revoke(names.length > 0 ? items : undefined);
  if (context.flags.json)
    context.printJson({ project: context.places.project, revoked: names.length > 0 ? names : "all" });
  else
    context.out.line(
      green("✓"),
      ` Withdrew ${names.length > 0 ? `the approval of ${names.join(", ")}` : "every approval in this project"}.`,
    );
}
