import { ancestors, type Places, projectDataOf } from "../base/places.js";
import { hostsRead } from "../config/hosts.js";
import type { Config, Scope } from "../config/model.js";
import { discoverSources } from "../config/sources.js";
import { Approvals } from "./approvals.js";
import { folderItem } from "./items.js";

/**
 * The other projects that the working directory may have belonged to. Whoever can make or move a `.git` picks the
 * root, so their approved limits hold until the user approves this one.
 */
export function formerProjects(places: Places, approvals: Approvals): { places: Places; approvals: Approvals }[] {
  const { cwd, home, data } = places;
  if (places.project === home || approvals.has(folderItem(places))) return [];
  return ancestors(cwd)
    .filter((folder) => folder !== places.project && folder !== home)
    .map((project) => ({ ...places, project, projectData: projectDataOf(data, project) }))
    .map((former) => ({ places: former, approvals: new Approvals(former) }));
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
