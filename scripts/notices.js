import { readdirSync, readFileSync } from "node:fs";
import { root } from "./bundle-options.js";

/** The licence of every package whose code is among the bundles' `inputs`. */
export function notices(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const sections = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${root}${folder}/package.json`, "utf8"));
    const files = readdirSync(root + folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [
      `${name} ${version} (${license})`,
      ...embeddedIn(inputs.filter((path) => path.startsWith(`${folder}/`))).map((other) => `It embeds ${other}.`),
      ...files.map((file) => readFileSync(`${root}${folder}/${file}`, "utf8").trim()),
    ].join("\n\n");
  });
  return `${sections.join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}

/** The SDK is published with other packages inside it, each under a comment that names it. */
function embeddedIn(paths) {
  const marks = paths.flatMap(
    (path) => readFileSync(root + path, "utf8").match(/(?<=#region \S*\.pnpm\/)[^/_]+/g) ?? [],
  );
  return [...new Set(marks)].map((mark) => mark.replace("+", "/"));
}
