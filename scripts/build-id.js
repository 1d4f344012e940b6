import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** A hash of all that a build is made from. A daemon with another one is passed by, and replaced. */
export function buildIdOf(root) {
  const inFolder = (folder) => readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name));
  const files = ["package.json", "package-lock.json", "tsconfig.json", ...["bin", "scripts", "src"].flatMap(inFolder)]
    .filter((name) => existsSync(join(root, name)) && statSync(join(root, name)).isFile())
    .sort()
    .map((name) => [name, readFileSync(join(root, name), "utf8")]);
  return createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 16);
}
