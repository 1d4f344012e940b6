import type { LoginReport } from "../../login/report.js";
import { dim, green, red, type TextPart, yellow } from "./printer.js";

export function loginStatus({ status, renews }: LoginReport): [icon: TextPart, ...words: TextPart[]] {
  const icon = status === "authenticated" ? green("✓") : status === "expired" ? yellow("⚠") : red("✗");
  const note = status === "expired" && renews ? "  (refreshes by itself at the next use)" : "";
  return [icon, ` ${status.replace("_", " ")}`, dim(note)];
}
