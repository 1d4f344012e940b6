/** Stack frames and closing remarks, which would push the line that matters out of the tail. */
const FILLER = [
  /^\s+at .*(:\d+|\))( \{)?$|^\s+\.\.\. \d+ (more|common frames omitted)$/,
  /^Node\.js v\d|^\(Use `node --trace|^npm (error|ERR!) *(\d*$|A complete log|404 (Note that|tarball))/,
  /^goroutine \d+ .*:$|^(panic|[\w/-]+\.[^\s(]*)\(.*\)$|^created by \S+( in goroutine \d+)?$|^\t\S+\.(go|s):\d+|^exit status \d+$/,
  /^stack backtrace:$|^ +\d+: +(0x|<|_|\w+::)|^note: .*RUST_BACKTRACE/,
];
/** The lookahead keeps out a line of source, such as `Error.captureStackTrace(err)` or `error = e`. */
const STATES_AN_ERROR = /^(\w+ \[)?([\w.$]*(Error|Exception)|fatal|panic)\b(?![.(]| =)/i;
/** How Node prints an error that has no stack frames. */
const WITHOUT_STACK = /^\[(\w*Error: .*)\](?: \{.*)?$/;
const NPM_REASON = /^npm (error|ERR!) (?!code |errno |syscall |path )/;

export function withoutFiller(stderr: string): string[] {
  return stderr.split(/\r?\n/).filter((line) => line.trim() && !FILLER.some((filler) => filler.test(line)));
}

/** The line that says why a program ended: the last uncaught or stated error, or else its last words. */
export function reasonIn(lines: string[]): string | undefined {
  const at = Math.max(...[nodeError, pythonError, rustPanic, statedError].map((find) => find(lines)));
  const reason =
    lines[at] ??
    lines.findLast((line) => STATES_AN_ERROR.test(line.trim())) ??
    lines.find((line) => NPM_REASON.test(line)) ??
    lines.at(-1);
  return reason
    ?.replace(/^[\s|]+/, "")
    .trim()
    .replace(WITHOUT_STACK, "$1");
}

/** Java and Go announce an uncaught error in this way too. What is indented belongs to an earlier line. */
function statedError(lines: string[]): number {
  return lines.findLastIndex((line) => STATES_AN_ERROR.test(line));
}

/** Node prints a place, its line of source and a caret, and then whatever was thrown. */
function nodeError(lines: string[]): number {
  return lines.findLastIndex((_, at) => /^\s*\^+$/.test(lines[at - 1] ?? "") && /:\d+$/.test(lines[at - 3] ?? ""));
}

/** The first line after the last traceback's frames. In an exception group, each line has a margin. */
function pythonError(lines: string[]): number {
  const start = lines.findLastIndex((line) => line.endsWith("Traceback (most recent call last):"));
  if (start < 0) return -1;
  const margin = /^[\s|+]*/.exec(lines[start] ?? "")?.[0].length ?? 0;
  return lines.findIndex((line, at) => at > start && /^\S/.test(line.slice(margin)));
}

/** The message follows the place, on a line of its own since Rust 1.73. */
function rustPanic(lines: string[]): number {
  const at = lines.findLastIndex((line) => /^thread '[^']*' (\(\d+\) )?panicked at /.test(line));
  return lines[at]?.endsWith(":") && at + 1 < lines.length ? at + 1 : at;
}
