// Keeps the moves after which the host would have what it has now.
import { stableJson } from "../../../base/json.js";
import { findPlaces } from "../../../base/places.js";
import { definitionOf } from "../../../config/model.js";
import { Snapshot } from "../../../host/snapshot.js";
import { HostFiles } from "../../../move/host-files.js";
import type { Left, Move } from "../../../move/plan-moves.js";
import { Approvals } from "../../../trust/approvals.js";
import { folderItem, serverItem } from "../../../trust/items.js";
import type { Context } from "../../context.js";
import { openHost } from "../../open-host.js";
import { askApproval } from "../../review.js";
import { copyChange, pointerChange, staged } from "./changes.js";

export interface CheckedMoves {
  moves: Move[];
  left: Left[];
  /** Their copies are made now, so that there is a server to log in to. */
  awaitingLogin: Move[];
  /** Those of a project's that the user has not approved. */
  unapproved: Move[];
}

export async function checkMoves(
  context: Context,
  host: HostFiles,
  planned: Move[],
  connects: boolean,
): Promise<CheckedMoves> {
  const checked: CheckedMoves = { moves: [], left: [], awaitingLogin: [], unapproved: [] };
  if (planned.length === 0) return checked;
  const readings = await staged(planned.flatMap((move) => [copyChange(move), pointerChange(context, host, move)]));
  const pointers = host.entriesIn(await host.layers(readings), readings);
  if (host.scope === "project") checked.unapproved = await unapprovedOf(context, host, planned, connects);

  const { places } = context;
  // In a folder that is not approved, the user's own command could run that folder's node_modules.
  const isFolderApproved = new Approvals(places, context.flags.trust).has(folderItem(places));
  const check = async (move: Move): Promise<string | undefined> => {
    const { layer, path } = move.source;
    const { entry } =
      pointers.find((one) => stableJson([one.layer.file, one.path]) === stableJson([layer.file, path])) ?? {};
    if (!entry || entry.fault || entry.fields.enabled === false)
      return `The settings of ${host.title} would not let it run mcp serve in its place.`;
    if (!connects) return undefined;
    if (checked.unapproved.includes(move))
      return `It is the project's, and has to be started to be compared. To approve that, add --trust.`;
    const { compare } = await import("../../../move/compare.js");
    const isHere = move.scope !== "user" || isFolderApproved;
    const { difference, needsLogin, couldNotStart, question } = await compare(move, {
      host: isHere ? host : new HostFiles(host.id, host.scope, findPlaces(places.home, places.env)),
      staged: readings,
      options: context.snapshotOptions,
      open: (settings) => openHost(context, { ...settings, offersLogin: true }),
    });
    if (needsLogin) checked.awaitingLogin.push(move);
    if (question) context.warn(`${move.name}: ${question}`);
    if (needsLogin) return `${difference}, and then this command again.`;
    const mayNeedFolder = !isHere && move.server.type === "local" && couldNotStart;
    return mayNeedFolder
      ? `${difference} It was tried in your home folder. If it needs this one, add --trust.`
      : difference;
  };
  if (connects) context.status.show(`Comparing the tools of ${planned.map(({ name }) => name).join(", ")}`);
  // A login needs the user's attention, so remote servers take turns.
  let turn: Promise<unknown> = Promise.resolve();
  const reasons = await Promise.all(
    planned.map((move) => {
      if (definitionOf(move.server)?.type === "local" || !context.io.isInteractive) return check(move);
      const checking = turn.then(() => check(move));
      turn = checking;
      return checking;
    }),
  );
  context.status.stop();
  planned.forEach((move, at) => {
    const reason = reasons[at];
    if (reason === undefined) checked.moves.push(move);
    else checked.left.push({ name: move.name, reason });
  });
  return checked;
}

/** On a terminal, it asks about those that are about to be started. */
async function unapprovedOf(context: Context, host: HostFiles, moves: Move[], connects: boolean): Promise<Move[]> {
  const { places, flags, io } = context;
  if (flags.trust) return [];
  const snapshot = await Snapshot.take(places, { ...context.snapshotOptions, from: `${flags.from ?? ""},${host.id}` });
  const entryOf = ({ name, source }: Move) =>
    snapshot.servers.find((entry) => entry.name === name && entry.origin.file === source.layer.file);
  const pending = moves.filter((move) => {
    const entry = entryOf(move);
    return !entry || snapshot.isPending(entry);
  });
  const items = pending.flatMap((move) => entryOf(move) ?? []).map((entry) => serverItem(entry, places));
  if (!connects || !io.isInteractive || items.length === 0 || !(await askApproval(context, items, snapshot)))
    return pending;
  await snapshot.approvals.approve(items);
  return pending.filter((move) => !entryOf(move));
}
