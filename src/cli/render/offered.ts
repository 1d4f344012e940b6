import { asText } from "../../base/words.js";
import type { Offering, OfferingList } from "../../routing/offerings.js";
import type { Context } from "../context.js";
import { EXIT_CODES } from "../exit-codes.js";
import { cyan, dim } from "./printer.js";

/** Prints lists of resources or prompts, and gives the exit code: 0 unless no server answered. */
export function printOffered(
  context: Context,
  lists: Record<string, OfferingList>,
  headOf: (item: Offering) => string,
): number {
  const { out } = context;
  const all = Object.values(lists);
  const items = all.flatMap((list) => list.items);
  const failures = [...new Map(all.flatMap((list) => list.unavailable).map((state) => [state.entry, state])).values()];
  context.status.stop();
  if (context.flags.json) {
    const report = ({ id, server, definition }: Offering) => ({ ...definition, id, server });
    context.printJson({
      ...Object.fromEntries(Object.entries(lists).map(([name, list]) => [name, list.items.map(report)])),
      unavailable: failures.map(({ entry, status, error }) => ({ name: entry.name, status, error })),
    });
  } else {
    for (const item of items) {
      const { description, title, name } = item.definition;
      const summary =
        asText(description || title || name || "")
          .trim()
          .split(/\r?\n/, 1)[0] ?? "";
      const [head, server] = [headOf(item), `  ${item.server}  `];
      out.line(cyan(head), dim(server), out.fit(summary, head.length + server.length));
    }
  }
  for (const { entry, status, error } of failures)
    context.warn(`${entry.name} ${status}: ${error.message} ${error.hint ?? ""}`.trim());
  const [first] = failures;
  if (items.length > 0) return 0;
  if (first && failures.length === all[0]?.asked) return EXIT_CODES[first.error.code];
  context.err.line(`No server offers ${Object.keys(lists).join(" or ")}.`);
  return 0;
}
