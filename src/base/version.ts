declare const PACKAGE_VERSION: string;
declare const BUILD_ID: string;

/** Filled in from package.json by the build. */
export function packageVersion(): string {
  return PACKAGE_VERSION;
}

/** A hash of the source, the build scripts and the lock file of the packages, which tells two builds of one version apart. */
export function buildId(): string {
  return BUILD_ID;
}
