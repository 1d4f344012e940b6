// What the name of an argument or a tool says about it. A schema has no word for a path.
import { remembered } from "../base/remembered.js";

const PATH_WORD = /(^|_)((file|dir|sub)?(path|file|dir|directory|directorie|folder|filename|dirname)|cwd|root)s?(_|$)/;
const PATH_NAME = /(^|_)(source|destination|src|dest|target|workdir)s?$/;
const PLACE_NAME = /(^|_)(from|to|in|out|input|output|location|dst|uri|url)s?$/;
const PROSE_NAME =
  /(^|_)(content|text|string|str|body|message|description|title|comment|note|observation|thought|prompt|query|pattern|line|data)s?$/;
const SURROUNDINGS = /(^|_)(cwd|workdir|working|root|base|repo|repository|project|workspace)(_|$)/;
const MOVING_VERB =
  /(^|_)(move|mv|rename|copy|cp|sync|delete|remove|rm|rmdir|trash|zip|unzip|tar|archive|compress|extract|symlink)(_|$)/;
const DESTINATION = /(^|_)(to|dest|dst|destination|target|new|parent)(_|$)/;

export const namesPath = remembered((name) =>
  [wordsOf(name), foldedName(name)].some((words) => PATH_WORD.test(words) || PATH_NAME.test(words)),
);

/** A name that often stands for a file, though not always. */
export const namesPlace = remembered((name) => PLACE_NAME.test(wordsOf(name)));

/** Text for its own sake, in which a path is only mentioned. */
export const namesProse = remembered((name) => PROSE_NAME.test(wordsOf(name)));

const namesMove = remembered((name) => MOVING_VERB.test(wordsOf(name)));

export function namesDestination(name: string): boolean {
  return DESTINATION.test(wordsOf(name));
}

/** The folder in which a tool works, as opposed to one that it works on. */
export function namesSurroundings(name: string): boolean {
  return SURROUNDINGS.test(wordsOf(name));
}

/** Whether a tool that is given a folder may move, copy, replace or delete all that it holds. */
export function movesFolders(
  name: string,
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean },
): boolean {
  return namesMove(name) || (annotations?.destructiveHint === true && annotations.readOnlyHint !== true);
}

/** Go's decoder takes a key in any case, and Pydantic's aliases take `dry_run` for `dryRun`. */
export const foldedName = remembered((name) => name.toUpperCase().toLowerCase().replace(/[_-]/g, ""));

function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toLowerCase();
}
