import type { Prompter } from "./process-io.js";

export { runCommandLine } from "./program.js";

export const ask: Prompter = async (question, signal) =>
  (await import("./ask-on-terminal.js")).askOnTerminal(question, signal);
