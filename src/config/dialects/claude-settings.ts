import { isObject, type JsonObject, stableJson } from "../../base/json.js";
import { matchesWildcard } from "../../base/wildcard.js";
import { asText } from "../../base/words.js";
import { valueAt } from "../document.js";
import type { EntryLayer, JsonPath } from "../model.js";
import type { ReadSection } from "./dialect.js";
import { listAt, restrict } from "./lists.js";

/** Claude Code's ask and deny rules, and its lists of servers that must not start. */
export function applySettings(sections: ReadSection[], projects: JsonPath[]): void {
  const settings = sections.filter((section) => section.holdsServers === false);
  for (const section of settings) readRules(section);

  const inSettings = (key: string) => settings.flatMap((section) => listAt(section, [key]));
  const inProjects = (key: string) =>
    sections
      .filter(({ layer }) => layer.scope === "user")
      .flatMap((section) => projects.flatMap((project) => listAt(section, [...project, key])));
  const declined = new Set([...inSettings("disabledMcpjsonServers"), ...inProjects("disabledMcpjsonServers")]);
  const off = new Set(inProjects("disabledMcpServers"));
  const guards = settings.map(guardOf);

  for (const { layer } of sections) {
    for (const entry of layer.entries) {
      const forbidding = guards.filter(({ forbids }) => forbids(entry));
      const isOff = off.has(entry.name) || forbidding.length > 0;
      entry.isDeclined = !isOff && layer.scope === "project" && declined.has(entry.name);
      entry.hasOutsideSwitch = isOff || entry.isDeclined;
      if (entry.hasOutsideSwitch) entry.fields.enabled = false;
      for (const guard of forbidding) guard.layer.switchesOff = [...(guard.layer.switchesOff ?? []), entry.name];
      // Any layer above could switch it on again.
      const managed = forbidding.find(({ scope }) => scope === "managed");
      if (managed) entry.fault = { line: entry.lineOf([]), message: `it is forbidden by ${managed.path}.` };
    }
  }
}

/** The servers that any project in ~/.claude.json has switched off. */
export function switchedOffAnywhere({ projects }: JsonObject): unknown[] {
  return Object.values(isObject(projects) ? projects : {}).flatMap(
    (project) => valueAt(project, ["disabledMcpServers"]) ?? [],
  );
}

/** A project's list must not widen the user's or the administrator's, so each file is asked alone. */
function guardOf(section: ReadSection) {
  const [denied, allowed] = [listAt(section, ["deniedMcpServers"]), listAt(section, ["allowedMcpServers"])];
  const hasAllowList = section.document.value.allowedMcpServers != null;
  const isIn = (list: unknown[], entry: EntryLayer) => list.some((item) => describes(item, entry));
  return { ...section, forbids: (entry: EntryLayer) => isIn(denied, entry) || (hasAllowList && !isIn(allowed, entry)) };
}

function readRules(section: ReadSection): void {
  const { document, layer } = section;
  const permissions = valueAt(document.value, ["permissions"]);
  if (permissions != null && !isObject(permissions)) {
    const message = '"permissions" must be an object with "deny" and "ask" lists.';
    layer.problems.push({ file: layer.file, line: document.lineOf(["permissions"]), message, severity: "fatal" });
  }
  for (const action of ["ask", "deny"] as const) {
    listAt(section, ["permissions", action]).forEach((rule, at) => {
      const [, server, tool = "*"] = /^mcp__([^(]+?)(?:__([^(]+))?(?:\(.*)?$/s.exec(asText(rule).trim()) ?? [];
      if (server) restrict(layer, action, server, tool, document.lineOf(["permissions", action, at]));
    });
  }
}

function describes(item: unknown, { name, fields }: EntryLayer): boolean {
  if (!isObject(item)) return item === name;
  const { serverName, serverCommand, serverUrl } = item;
  return (
    serverName === name ||
    (Array.isArray(serverCommand) && stableJson(serverCommand) === stableJson(fields.command)) ||
    (typeof serverUrl === "string" && typeof fields.url === "string" && matchesWildcard(serverUrl, fields.url))
  );
}
