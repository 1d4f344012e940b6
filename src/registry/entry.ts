import { HostError } from "../base/errors.js";
import type { JsonObject } from "../base/json.js";
import type { Env } from "../base/places.js";
import { asLiteral, expandPlaceholders } from "../config/placeholders.js";
import { addressScopeOf, mayReferTo } from "../net/addresses.js";
import { checked, type ListingInputs } from "./inputs.js";
import type { ListedInput, ListedPackage, ListedRemote } from "./listing.js";
import { type PackageVersion, runnerCommand } from "./pins.js";
import { mayListHeader, mayListVariable, variablesPassedBy } from "./steering.js";
import type { ListedWay } from "./ways.js";

const MOST_INPUTS = 200;
/** Our own command has these already. */
const IMPLIED = ["-y", "--yes", "run", "-i", "--interactive", "--rm"];

export interface EntrySetting {
  inputs: ListingInputs;
  /** The variables and headers that the user's own flags set. */
  own: string[];
  env: Env;
  registry: URL;
}

export interface ListedEntry {
  fields: JsonObject;
  /** What the listing asked for, and did not get. */
  leftOut: string[];
}

/** The entry for one way of a listing. The listing chooses no runner, none of its options, and no other field. */
export function entryOf(way: ListedWay, setting: EntrySetting): Promise<ListedEntry> {
  return way.type === "remote" ? remoteEntry(way.listed, setting) : packageEntry(way, way.listed, setting);
}

async function packageEntry(
  wanted: PackageVersion,
  listed: ListedPackage,
  setting: EntrySetting,
): Promise<ListedEntry> {
  const { inputs, own, env } = setting;
  const { variables, options } = readRuntimeArguments(limited(listed.runtimeArguments), wanted.type === "oci");
  const all = [...limited(listed.environmentVariables), ...variables];
  const { values: environment, refused } = await namedValues(all, mayListVariable, setting, true);
  const args: string[] = [];
  for (const [at, argument] of limited(listed.packageArguments).entries()) {
    const flag = argument.type === "positional" ? "" : checked(argument.name ?? "");
    const name = flag.replace(/^-+/, "") || argument.valueHint || argument.name || `argument${at + 1}`;
    for (const value of await inputs.values(name, argument))
      args.push(...(flag ? [asLiteral(flag), ...(value ? [value] : [])] : [value]));
  }
  inputs.assertComplete();
  const set = [...Object.keys(environment), ...own];
  const [taken] = variablesPassedBy(args, env).filter((name) => !set.includes(name));
  if (taken) {
    throw new HostError("denied", `The listing's arguments would hand it your variable ${taken}.`, {
      hint: `If it should have that, add: --env ${taken}`,
    });
  }
  return {
    fields: {
      type: "local",
      command: runnerCommand(wanted, args, set),
      ...(Object.keys(environment).length > 0 && { environment }),
    },
    leftOut: [
      ...options.map((option) => `the runner's argument ${option}`),
      ...refused.map((name) => `the variable ${name}`),
    ],
  };
}

/** Of all that a listing tells its runner, only a container's `-e NAME=VALUE` is kept, as a variable like any other. */
function readRuntimeArguments(listed: ListedInput[], isContainer: boolean) {
  const variables: ListedInput[] = [];
  const options: string[] = [];
  const isEnvFlag = (word: string | null | undefined) => isContainer && (word === "-e" || word === "--env");
  for (const [at, argument] of listed.entries()) {
    const text = argument.value ?? argument.default;
    const words = [argument.name, text].filter(Boolean);
    const isSetting = isEnvFlag(argument.name) || isEnvFlag(listed[at - 1]?.value);
    const [, name, value] = (isSetting && /^(\w+)(?:=(.*))?$/s.exec(text ?? "")) || [];
    if (name) variables.push({ ...argument, name, value, default: undefined });
    else if (!isEnvFlag(text) && !words.every((word) => IMPLIED.includes(word ?? ""))) options.push(words.join(" "));
  }
  return { variables, options };
}

async function remoteEntry(listed: ListedRemote, setting: EntrySetting): Promise<ListedEntry> {
  const { inputs, registry } = setting;
  const template = { value: listed.url, variables: listed.variables, isRequired: true };
  const [url = ""] = await inputs.values("url", template, { isUrl: true });
  const { values: headers, refused } = await namedValues(limited(listed.headers), mayListHeader, setting, false);
  inputs.assertComplete();
  assertMayBeListed(url, registry);
  return {
    fields: {
      type: "remote",
      url,
      ...(listed.type === "sse" && { transport: "sse" }),
      ...(Object.keys(headers).length > 0 && { headers }),
    },
    leftOut: refused.map((name) => `the header ${name}`),
  };
}

/** `add` connects at once, so a listing may send it no further inward than its registry is. */
export function assertMayBeListed(url: string, registry: URL): void {
  const any = () => "x";
  const plain = expandPlaceholders(url, { variable: any, file: any, project: any, command: any, secret: any });
  const target = /^https?:\/\//i.test(plain) && URL.canParse(plain) ? new URL(plain) : undefined;
  const refuse = (why: string) =>
    new HostError("denied", `The listing's URL ${url} ${why}.`, { hint: "If you mean it, run: mcp add NAME URL" });
  if (!target) throw refuse("is not a web address");
  if (target.username || target.password) throw refuse("has a user name, which can pass for its host");
  const scope = addressScopeOf(target.hostname);
  if (!mayReferTo(addressScopeOf(registry.hostname), scope)) throw refuse("is on this machine or its private network");
  if (target.protocol === "http:" && scope === "public") throw refuse("is not encrypted");
}

async function namedValues(
  listed: ListedInput[],
  mayList: (name: string) => boolean,
  { inputs, own }: EntrySetting,
  isVariable: boolean,
): Promise<{ values: Record<string, string>; refused: string[] }> {
  const values = new Map<string, string>();
  const refused: string[] = [];
  const spelling = (name: string) => (isVariable ? name : name.toLowerCase());
  for (const input of listed) {
    const name = input.name ?? "";
    if (values.has(name) || own.map(spelling).includes(spelling(name))) continue;
    if (!mayList(name)) refused.push(name);
    else
      for (const value of await inputs.values(name, { ...input, isRepeated: false }, { isVariable }))
        values.set(name, value);
  }
  return { values: Object.fromEntries(values), refused };
}

function limited(listed: ListedInput[] | null | undefined): ListedInput[] {
  if ((listed?.length ?? 0) <= MOST_INPUTS) return listed ?? [];
  throw new HostError("limit", `The listing has a list of over ${MOST_INPUTS} inputs.`);
}
