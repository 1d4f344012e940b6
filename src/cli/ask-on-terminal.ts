import { confirm, isCancel, multiselect, password, select, text } from "@clack/prompts";
import type { TerminalAnswer, TerminalQuestion } from "./io.js";

/** Prompts are drawn on stderr, so that stdout can still be piped. */
export async function askOnTerminal<Q extends TerminalQuestion>(
  question: Q,
  signal: AbortSignal,
): Promise<TerminalAnswer<Q> | undefined> {
  // Clack never removes its listener, so each prompt gets a signal of its own.
  const ended = new AbortController();
  const own = AbortSignal.any([signal, ended.signal]);
  // At Ctrl-D or the end of input it would stop listening, and never answer.
  const end = () => ended.abort();
  const onKey = (text: string | undefined) => text === "\x04" && end();
  process.stdin.on("keypress", onKey).once("end", end);
  // A server may stop waiting for its form, and the command then ends with the prompt still open.
  const showCursor = () => process.stderr.write("\x1b[?25h");
  process.once("exit", showCursor);
  const answer = await show(question, { message: question.message, output: process.stderr, signal: own });
  process.off("exit", showCursor);
  process.stdin.off("keypress", onKey).off("end", end);
  return isCancel(answer) ? undefined : ((answer ?? "") as TerminalAnswer<Q>);
}

function show(
  question: TerminalQuestion,
  common: { message: string; output: NodeJS.WriteStream; signal: AbortSignal },
): Promise<unknown> {
  switch (question.kind) {
    case "confirm":
      return confirm({ ...common, initialValue: question.initial ?? false });
    case "select":
      return select({ ...common, options: question.choices, initialValue: question.initial });
    case "multiselect":
      return multiselect({ ...common, options: question.choices, initialValues: question.initial, required: false });
    case "text":
      return text({ ...common, initialValue: question.initial });
    case "password":
      return password(common);
  }
}
