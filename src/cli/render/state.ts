import { count } from "../../base/words.js";
import { targetOf } from "../../config/display.js";
import type { Host } from "../../host/host.js";
import { isVisible } from "../../routing/catalog.js";
import type { ServerState, Unavailable } from "../../routing/status.js";
import { describeReach, reachOf } from "../../sandbox/grants.js";
import { printCause } from "./error.js";
import { bold, dim, green, type Printer, red, type TextPart, yellow } from "./printer.js";

const ICONS: Record<ServerState["status"], TextPart> = {
  connected: green("✓"),
  blocked: red("⊘"),
  disabled: dim("○"),
  failed: red("✗"),
  needs_auth: yellow("⚠"),
  needs_client_registration: red("✗"),
  pending_approval: yellow("⏸"),
};
const INDENT = "    ";
const MOST_WARNINGS = 5;
const ISOLATED = "Started in an empty folder until you approve this one. Run: mcp trust";

/** A server's state as `list --json` gives it. */
export function stateReport(state: ServerState, host: Host) {
  const { entry, status } = state;
  const common = {
    name: entry.name,
    type: entry.type,
    status,
    target: targetOf(entry),
    source: entry.origin.file,
    line: entry.origin.line,
    reach: reachOf(entry),
  };
  if (state.status !== "connected")
    return { ...common, error: status === "disabled" ? undefined : state.error.toJSON() };
  const { link, list } = state;
  const { tools } = host.tools.catalog([state]);
  const visible = tools.filter(isVisible).length;
  const held = tools.filter((tool) => tool.hold).length;
  const isolated = link.launch.type === "local" && link.launch.isolated;
  const warnings = [
    ...list.warnings,
    ...(held > 0 ? [`${count(held, "tool")} held by the lock file. Run: mcp check`] : []),
  ];
  const ms = Math.round(link.startMs + list.listMs);
  return { ...common, protocol: list.protocol, tools: visible, hidden: tools.length - visible, ms, isolated, warnings };
}

export function printState(printer: Printer, state: ServerState, host: Host): void {
  const report = stateReport(state, host);
  const figures =
    "tools" in report
      ? `  ${count(report.tools, "tool")}${report.hidden ? ` (${report.hidden} hidden)` : ""} · ${report.ms} ms`
      : "";
  printer.line(ICONS[state.status], " ", bold(report.name), ` ${state.status}`, dim(figures));
  if (report.target) printer.line(INDENT, dim(report.target));
  if (report.reach && report.reach.kind !== "unconfined") printer.line(INDENT, dim(describeReach(report.reach)));
  if ("warnings" in report) {
    if (report.isolated && report.reach?.kind !== "sandbox") printer.prose(ISOLATED, INDENT);
    for (const warning of report.warnings.slice(0, MOST_WARNINGS)) printer.line(INDENT, yellow(warning));
    if (report.warnings.length > MOST_WARNINGS)
      printer.line(INDENT, yellow(`And ${report.warnings.length - MOST_WARNINGS} more: see --json.`));
  } else if (state.status !== "connected" && state.status !== "disabled") {
    if (state.error.code !== "needs_auth") printer.prose(state.error.message, INDENT);
    printCause(printer, state.error, INDENT);
  }
}

export function describeUnavailable({ entry, status, error }: Unavailable): string {
  return `${entry.name} ${status}: ${error.message} ${error.hint ?? ""}`.trim();
}
