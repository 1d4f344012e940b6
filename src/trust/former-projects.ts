import { relative } from "node:path";
import { fingerprint } from "../base/json.js";
import { ancestors, isInside, type Places, projectDataOf } from "../base/places.js";
import { hostsRead } from "../config/hosts.js";
import type { Config, Scope } from "../config/model.js";
import { discoverSources } from "../config/sources.js";
import { type Approvable, Approvals } from "./approvals.js";
import { folderItem } from "./items.js";

export interface FormerProject {
  places: Places;
  approvals: Approvals;
  /** Approving this lifts its limits. */
  item: Approvable;
}

/**
 * The other projects that the working directory may have belonged to. Whoever can make or move a `.git` picks the
 * root, so their approved limits hold until the user lifts them.
 */
export function formerProjects(places: Places, current: Approvals): FormerProject[] {
  const { cwd, home, data } = places;
  return ancestors(cwd).flatMap((project) => {
    const isInner = isInside(places.project, project);
    const isLifted = !isInner && (places.project === home || current.has(folderItem(places)));
    if (project === places.project || project === home || isLifted) return [];
    const former = { ...places, project, projectData: projectDataOf(data, project) };
    const approvals = new Approvals(former);
    // This folder's approval may be older than an inner project's, and so says nothing about it.
    const item: Approvable = isInner
      ? { kind: "folder", name: relative(places.project, project), content: fingerprint(approvals.toJSON()) }
      : folderItem(places);
    return approvals.hasLimits && !current.has(item) ? { places: former, approvals, item } : [];
  });
}

/** The config's `sources` as they would be if no root ended the search for the project's files. */
export function sourcesWithoutRoot({ layers, sources }: Config, places: Places): string[] {
  const rootless = { ...places, project: ancestors(places.cwd).at(-1) ?? places.cwd };
  const files = hostsRead(sources, places).flatMap((host) => host.files(rootless));
  const ofHosts = (scope: Scope) =>
    scope === "project"
      ? files.filter((file) => file.scope === scope).map(({ path }) => path)
      : layers.filter((layer) => layer.host && layer.scope === scope).map(({ file }) => file);
  return discoverSources(rootless, (scope) => ofHosts(scope).map((path) => ({ path, read: () => [] }))).map(
    ({ path }) => path,
  );
}
