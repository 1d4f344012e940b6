import { HostError } from "../../../base/errors.js";
import { presets } from "../../../edit/presets.js";
import { type EditScope, scopeNamed } from "../../../edit/targets.js";
import type { Context } from "../../context.js";
import { wantedListing } from "./listing-request.js";
import { newServers } from "./new-servers.js";
import type { AddRequest } from "./request.js";

const KINDS = [
  { value: "preset", label: "A well-known server" },
  { value: "url", label: "A remote server", hint: "by its URL" },
  { value: "command", label: "A local server", hint: "by its command" },
];
const WHO = [
  { value: "local", label: "You, in this project", hint: "local" },
  { value: "project", label: "Everyone in this project", hint: "project" },
  { value: "user", label: "You, in every project", hint: "user" },
];

export async function askWhatToAdd(
  context: Context,
  scope: EditScope | undefined,
  taken: string[],
): Promise<AddRequest> {
  const kind = await context.ask({ kind: "select", message: "What do you want to add?", choices: KINDS });
  const server =
    kind === "preset" ? await askPreset(context, taken) : await askTarget(context, kind === "command", taken);
  const who = scope ?? (await context.ask({ kind: "select", message: "Who is it for?", choices: WHO }));
  return { ...server, isCommand: kind === "command", scope: scopeNamed(who) ?? "local" };
}

async function askPreset(context: Context, taken: string[]): Promise<{ name: string; words: string[] }> {
  const all = presets().filter(({ name }) => !taken.includes(name));
  const choices = all.map(({ name, about }) => ({ value: name, label: name, hint: about }));
  const name = await context.ask({ kind: "select", message: "Which one?", choices });
  const operand = all.find((preset) => preset.name === name)?.operand;
  if (!operand) return { name, words: [] };
  return { name, words: [await askText(context, `Which ${operand.kind}?`, operand.kind === "folder" ? "." : "")] };
}

async function askTarget(
  context: Context,
  isCommand: boolean,
  taken: string[],
): Promise<{ name: string; words: string[] }> {
  const tryOut = (name: string, target: string) =>
    newServers(context, { name, words: [target], isCommand, scope: "local" }, {});
  const target = await askText(context, isCommand ? "Its command line" : "Its URL", "", async (text) => {
    const isListing = wantedListing({ name: "new", words: [text], isCommand, scope: "local" }, context.places);
    const [server] = isListing ? [] : await tryOut("new", text);
    if (!isCommand && server?.fields.type !== "remote")
      throw new HostError("usage", "A URL starts with https:// or http://.");
  });
  const name = await askText(context, "Its name", "", async (text) => {
    if (taken.includes(text)) throw new HostError("usage", `There is already a server "${text}".`);
    await tryOut(text, target);
  });
  return { name, words: [target] };
}

/** Asks until `check` accepts the answer, so that a slip does not cost the earlier answers. */
async function askText(
  context: Context,
  message: string,
  initial: string,
  check?: (answer: string) => Promise<void>,
): Promise<string> {
  const answer = (await context.ask({ kind: "text", message, initial })).trim();
  if (!answer) return askText(context, message, initial, check);
  try {
    await check?.(answer);
    return answer;
  } catch (error) {
    if (!(error instanceof HostError)) throw error;
    context.warn(error.message.replace(/^Server "new": (.)/, (_, first: string) => first.toUpperCase()));
    return askText(context, message, answer, check);
  }
}
