import { describeProblem } from "../../../config/load.js";
import { openLogins } from "../../chosen-server.js";
import type { Handler } from "../../command.js";
import { loginStatus } from "../../render/login.js";
import { bold, dim } from "../../render/printer.js";

export const authList: Handler<object> = async (context) => {
  const { all, config } = await openLogins(context);
  for (const problem of config.problems) {
    if (problem.severity === "fatal" || problem.severity === "skipped")
      context.warn(describeProblem(problem, context.places));
  }
  const shown = all.filter(({ isConfigured, record }) => isConfigured || record?.tokens);
  if (context.flags.json) {
    context.printJson({ servers: shown.map(({ report, isConfigured }) => ({ ...report, configured: isConfigured })) });
    return 0;
  }
  if (shown.length === 0) context.err.line("No configured server uses OAuth, and no login is stored.");
  for (const { report, isConfigured, record } of shown) {
    const [icon, ...words] = loginStatus(report);
    context.out.line(icon, " ", bold(report.name), ...words);
    context.out.line(
      "    ",
      dim(
        `${report.target}${record?.machine ? "  (as a program)" : ""}${isConfigured ? "" : "  (not in this config)"}`,
      ),
    );
  }
  return 0;
};
