import { basename } from "node:path";

export const PACKAGE_TYPES = ["npm", "pypi", "oci", "nuget"] as const;
export type PackageType = (typeof PACKAGE_TYPES)[number];

export interface PackageVersion {
  type: PackageType;
  name: string;
  /** For an image: its tag, `@digest`, or both. */
  version: string;
}

/** The package that a command runs. `version` is empty, or a tag or a range, while it is not pinned. */
export interface Pin extends PackageVersion {
  /** Which word of the command names it. */
  at: number;
  separator: string;
}

/** No name or version can be read as an option, a path, a URL or a range. */
const FORMS: Record<PackageType, { name: RegExp; version: RegExp }> = {
  npm: {
    name: /^(@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*$/i,
    // npm takes whatever ends like an archive for a file.
    version: /^(?!.*\.(tgz|tar|tar.gz)$)\d+\.\d+\.\d+(-[a-z\d.-]+)?(\+[a-z\d.-]+)?$/i,
  },
  pypi: {
    name: /^[a-z\d][\w.-]*$/i,
    version: /^(\d+!)?\d+(\.\d+)*([._-]?(a|b|rc|alpha|beta)\.?\d*)?([._-]?post\d*)?([._-]?dev\d*)?$/i,
  },
  oci: {
    name: /^([a-z\d][a-z\d.-]*(:\d+)?\/)?[a-z\d][a-z\d._/-]*$/,
    version: /^(?!latest$)(?=.)(\w[\w.-]*)?(@sha256:[a-f\d]{64})?$/,
  },
  nuget: { name: /^\w[\w.-]*$/, version: /^\d+(\.\d+){1,3}(-[a-z\d.-]+)?(\+[a-z\d.-]+)?$/i },
};
const LONGEST = 255;

/** The options that may stand before the package. Any other could change where it comes from. */
const RUNNERS: Record<string, { type: PackageType; switches: string[]; valued: string[]; naming?: string }> = {
  npx: { type: "npm", switches: ["-y", "--yes", "-q", "--quiet"], valued: [] },
  uvx: { type: "pypi", switches: ["-q", "--quiet"], valued: ["--with", "--python", "-p"], naming: "--from" },
  dnx: { type: "nuget", switches: ["-y", "--yes"], valued: [] },
  docker: {
    type: "oci",
    switches: ["run", "-i", "--rm", "--init"],
    valued: ["-e", "--env", "-v", "--volume", "--mount", "--network"],
  },
};

export function isPackageName(type: PackageType, name: string): boolean {
  return name.length <= LONGEST && FORMS[type].name.test(name);
}

export function isExact({ type, version }: Omit<PackageVersion, "name">): boolean {
  return version.length <= LONGEST && FORMS[type].version.test(version);
}

export function splitImage(image: string): { name: string; version: string } {
  const [tagged = ""] = image.split("@");
  // A colon before a slash is a host's port.
  const name = tagged.replace(/:[^:/]*$/, "");
  return { name, version: image.slice(name.length).replace(/^:/, "") };
}

/** The runner and the package, ready for the package's own arguments. `variables` are passed into a container. */
export function runnerCommand(wanted: PackageVersion, args: string[], variables: string[]): string[] {
  const word = wordOf(wanted, "@");
  switch (wanted.type) {
    case "npm":
      return ["npx", "-y", word, ...args];
    case "pypi":
      return ["uvx", word, ...args];
    case "nuget":
      return ["dnx", word, "--yes", ...(args.length > 0 ? ["--", ...args] : [])];
    case "oci":
      return ["docker", "run", "-i", "--rm", ...variables.flatMap((name) => ["-e", name]), word, ...args];
  }
}

export function pinOf(command: unknown): Pin | undefined {
  if (!Array.isArray(command) || !command.every((word) => typeof word === "string")) return undefined;
  const program = basename(command[0] ?? "").replace(/\.(cmd|exe)$/i, "");
  const runner = Object.hasOwn(RUNNERS, program) ? RUNNERS[program] : undefined;
  if (!runner) return undefined;
  const { type, switches, valued, naming } = runner;
  let at = 1;
  while ([...switches, ...valued].includes(command[at] ?? "")) at += valued.includes(command[at] ?? "") ? 2 : 1;
  const isNamed = naming !== undefined && command[at] === naming;
  if (isNamed) at++;
  const word = command[at] ?? "";
  const [, name = "", separator = isNamed ? "==" : "@", version = ""] =
    /^(@?[^@=]+)(?:(@|==)([\w.!+^~-]+))?$/.exec(word) ?? [];
  const pin = { type, at, separator, ...(type === "oci" ? splitImage(word) : { name, version }) };
  return isPackageName(type, pin.name) ? pin : undefined;
}

/** The word of the command with another version in it. */
export function pinnedWord(pin: Pin, version: string): string {
  return wordOf({ ...pin, version }, pin.separator);
}

function wordOf({ type, name, version }: PackageVersion, separator: string): string {
  if (type !== "oci") return name + separator + version;
  return version.startsWith("@") ? name + version : `${name}:${version}`;
}
