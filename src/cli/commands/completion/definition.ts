import type { CommandSpec } from "../../command.js";

export const completionCommand: CommandSpec = {
  usage: "completion <shell>",
  about: "Print the completion script for bash, zsh or fish",
  examples: ['eval "$(mcp completion bash)"', "source <(mcp completion zsh)", "mcp completion fish | source"],
  load: async () => (await import("./completion.js")).completion,
};

export const completeCommand: CommandSpec = {
  usage: "__complete [words...]",
  hidden: true,
  about: "Print what the last word could be, for the completion scripts",
  load: async () => (await import("./completion.js")).complete,
};
