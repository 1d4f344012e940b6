import { isObject } from "../../base/json.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import type { ReadSection } from "./dialect.js";
import { listAt, restrict, restrictIds } from "./lists.js";

const PREFIX = "mcp__";

/** Claude Code's ask and deny rules, which are globs on names such as `mcp__SERVER__TOOL`. */
export function readClaudeRules(section: ReadSection): void {
  const { document, layer } = section;
  const permissions = valueAt(document.value, ["permissions"]);
  if (permissions != null && !isObject(permissions)) {
    const message = '"permissions" must be an object with "deny" and "ask" lists.';
    layer.problems.push({ file: layer.file, line: document.lineOf(["permissions"]), message, severity: "fatal" });
  }
  for (const action of ["ask", "deny"] as const) {
    listAt(section, ["permissions", action]).forEach((rule, at) => {
      const glob = afterPrefix(asText(rule).trim());
      if (!glob) return;
      const line = document.lineOf(["permissions", action, at]);
      const [, server = glob, tool] = /^(.+?)__(.+)$/s.exec(glob) ?? [];
      // Without a tool's name it names servers, unless a star has to run on into the tool's name.
      if (tool !== undefined || /^[^*]*$|^([^*]*[^*_])?\*$/.test(glob))
        restrict(layer, action, server, tool ?? "*", line);
      else restrictIds(layer, action, `${glob.split("*")[0]?.replace(/_$/, "")}*`, glob, line);
    });
  }
}

/** What the rule asks of the part after `mcp__`, if it can match a server's tool at all. */
function afterPrefix(rule: string): string | undefined {
  const name = rule.split("(")[0] ?? "";
  if (name.startsWith(PREFIX) || name.startsWith(`*${PREFIX}`)) return name.slice(name.indexOf(PREFIX) + PREFIX.length);
  const star = name.indexOf("*");
  return star >= 0 && name === rule && PREFIX.startsWith(name.slice(0, star)) ? name.slice(star) : undefined;
}
