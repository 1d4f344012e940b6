import type { Prompter } from "./process-io.js";

export { runCommandLine } from "./program.js";

export const prompt: Prompter = async (question, signal) =>
  (await import("./ask-on-terminal.js")).askOnTerminal(question, signal);
