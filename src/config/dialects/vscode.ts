import { isObject } from "../../base/json.js";
import { valueAt } from "../document.js";
import { asLiteral, variableName } from "../placeholders.js";
import type { Dialect } from "./dialect.js";
import type { Draft } from "./draft.js";
import { editorVariable } from "./variables.js";

const NEEDS_THE_EDITOR = /^(command:|config:|workspaceFolder:|file|relativeFile|lineNumber$|selectedText$|execPath$)/;
/** As a variable, an input of such a name would get a value that nobody meant for it. */
const ALWAYS_SET = /^(path|home|user|username|pwd|shell|lang|term|te?mp|hostname|editor|display|os)$/i;

export const vscode: Dialect = {
  root: "servers",
  moreSections: ({ document, scope }) =>
    valueAt(document.value, ["mcp", "servers"]) ? [{ path: ["mcp", "servers"], scope }] : [],

  variable(body, draft, path) {
    if (body.startsWith("input:")) return inputVariable(body.slice("input:".length), draft, path);
    if (NEEDS_THE_EDITOR.test(body)) draft.fail(path, `only VS Code can fill in \${${body}}. Use \${env:NAME}.`);
    return editorVariable(body, draft);
  },

  adapt(draft) {
    // These only record where the entry was installed from.
    draft.take("gallery");
    draft.take("version");
    // Its settings for its own sandbox have another shape, and count only with the switch.
    draft.take("sandbox");
    if (draft.take("sandboxEnabled") === true)
      draft.fail(["sandboxEnabled"], '"sandboxEnabled" cannot be honoured, so it is not started without a sandbox.');
  },
};

/** VS Code keeps the answers to its prompts to itself, so each becomes a variable. */
function inputVariable(id: string, draft: Draft, path: string[]): string {
  const { value } = draft.file.document;
  const inputs = [value.inputs ?? valueAt(value, ["mcp", "inputs"])].flat().filter(isObject);
  const { default: fallback, password } = inputs.find((input) => input.id === id) ?? {};
  const name = variableName(ALWAYS_SET.test(id) ? `input ${id}` : id);
  if (password === true) draft.secretVariables.push(name);
  if (typeof fallback === "string" && !/[{}]/.test(fallback)) return `{env:${name}:-${asLiteral(fallback)}}`;
  if (draft.places.env[name] === undefined)
    draft.note(path, `VS Code asks for the input "${id}". Here, set the variable ${name}.`);
  return `{env:${name}}`;
}
