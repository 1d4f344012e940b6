// What a shared server's launch has that others do not.
import type { JsonObject } from "../base/json.js";
import type { LocalDefinition } from "../config/schema.js";
import { inheritedEnvironment } from "./environment.js";

export interface Sharing {
  /** The variables in which two callers must agree. The others are those of whoever starts the server. */
  variables: string[];
  /** The options with which the caller read its config, so that the daemon can notice an edit. */
  configOptions: JsonObject;
}

/** Every server inherits these, and they choose the account or the machine that it acts on. */
const CHOOSES_ACCOUNT = /^(AWS_|KUBECONFIG$|CLOUDSDK_CONFIG$|GOOGLE_CLOUD_PROJECT$|DOCKER_)/i;
/** These differ from one window to the next. Only `inheritEnv` passes them on. */
const OF_TERMINAL =
  /^(_|PATH|PWD|OLDPWD|SHLVL|COLUMNS|LINES|PS\d|STY|WINDOWID|COLORTERM|COLORFGBG|(NO|FORCE)_COLOR|LS_COLORS|GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|INIT_CWD|MCPMOOR_STARTED_BY|(TERM|TMUX|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|VTE|WT|ZELLIJ|VSCODE)(_\w+)?)$/i;

/** The variables that the entry sets, asks for or names in its command, and those that choose an account. */
export function decidingVariables(
  { command }: LocalDefinition,
  passed: Record<string, string>,
  own: Record<string, string>,
): string[] {
  const usual = inheritedEnvironment(passed, { command: [] }).passed;
  const named = new Set(Array.from(command.join(" ").matchAll(/\$\{?(\w+)/g), ([, name]) => name));
  const inherited = Object.keys(passed).filter(
    (name) => !OF_TERMINAL.test(name) && (!(name in usual) || named.has(name) || CHOOSES_ACCOUNT.test(name)),
  );
  return [...new Set([...Object.keys(own), ...inherited])].sort();
}
