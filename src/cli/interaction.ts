import { stringifyExact } from "../base/exact-json.js";
import { UNANSWERED } from "../connect/questions.js";
import type { Consent, FromCaller, Interaction, PermissionQuestion } from "../request/request.js";
import type { Context } from "./context.js";
import { bold, dim } from "./render/printer.js";

/** How a request made by a command shows progress and puts questions. Without a terminal, nobody is asked. */
export function fromCommand(context: Context, label: string, yes?: boolean): FromCaller {
  const { io, status } = context;
  // A server may ask several things at once, and there is one terminal.
  let lastForm: Promise<unknown> = Promise.resolve();
  const elicit: Interaction["elicit"] = (request) => {
    if (!io.isInteractive) {
      context.warn(`Cancelled a question, because there is no terminal to ask on: ${request.message}`);
      return Promise.resolve(UNANSWERED);
    }
    const form = lastForm.then(async () => (await import("./form.js")).fillForm(context, label, request));
    lastForm = form;
    return form;
  };
  const interaction: Interaction = {
    elicit,
    ask: yes ? async () => "once" : io.isInteractive ? (question) => askPermission(context, question) : undefined,
    onProgress: ({ progress, total, message }) =>
      status.show(`${label}  ${total ? `${Math.round((100 * progress) / total)}%` : progress}  ${message ?? ""}`),
    onWarning: (text) => context.warn(text),
  };
  return { caller: { kind: "person", id: context, client: "command" }, signal: io.signal, interaction };
}

async function askPermission(context: Context, { id, arguments: args, reason }: PermissionQuestion): Promise<Consent> {
  context.err.line(bold(id), dim(`  ${reason}`));
  context.err.block(stringifyExact(args, 2), "  ");
  const choices = [
    { value: "once", label: "Allow once" },
    { value: "always", label: "Always allow", hint: "in this project" },
    { value: "reject", label: "Reject" },
  ];
  const answer = await context.ask({ kind: "select", message: "Allow this call?", choices });
  return answer === "once" || answer === "always" ? answer : "reject";
}
