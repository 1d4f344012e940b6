import * as z from "zod/mini";
import { isObject } from "../base/json.js";

const OFFICIAL = "io.modelcontextprotocol.registry/official";
const NAME = /^[A-Za-z0-9][A-Za-z0-9.-]*\/[\w.-]+$/;
const LONGEST_NAME = 200;

/** Publishers write numbers and booleans where the schema has text. */
const scalar = z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String));
const text = z.nullish(scalar);
const flag = z.nullish(z.boolean());

const variableSchema = z.object({
  description: text,
  value: text,
  default: text,
  choices: z.nullish(z.array(scalar)),
  format: text,
  isRequired: flag,
  isSecret: flag,
});
const variables = z.nullish(z.record(z.string(), variableSchema));
const inputSchema = z.extend(variableSchema, { type: text, name: text, valueHint: text, isRepeated: flag, variables });
const inputs = z.nullish(z.array(inputSchema));

const packageSchema = z.object({
  registryType: z.string(),
  identifier: z.string(),
  registryBaseUrl: text,
  version: text,
  transport: z.nullish(z.object({ type: text })),
  runtimeArguments: inputs,
  packageArguments: inputs,
  environmentVariables: inputs,
});
const endpointSchema = z.object({ type: z.string(), url: z.string(), headers: inputs, variables });

export type ListedInput = z.infer<typeof inputSchema>;
export type ListedPackage = z.infer<typeof packageSchema>;
export type ListedRemote = z.infer<typeof endpointSchema>;

/** One version of a server in the registry. Everything in it but the form of its name is a stranger's text. */
export interface ServerListing {
  name: string;
  description: string;
  version: string;
  status: string;
  packages: ListedPackage[];
  remotes: ListedRemote[];
}

export function isListingName(name: string): boolean {
  return name.length <= LONGEST_NAME && NAME.test(name);
}

/** Undefined for a row that names no server. A package or a remote that cannot be understood is left out. */
export function readListing(row: unknown): ServerListing | undefined {
  if (!isObject(row) || !isObject(row.server)) return undefined;
  const { name, description, version, status, packages, remotes } = row.server;
  if (typeof name !== "string" || !isListingName(name)) return undefined;
  const official = isObject(row._meta) ? row._meta[OFFICIAL] : undefined;
  const textOf = (value: unknown) => text.safeParse(value).data ?? "";
  const each = <T>(schema: z.ZodMiniType<T>, items: unknown) =>
    (Array.isArray(items) ? items : []).flatMap((item) => schema.safeParse(item).data ?? []);
  return {
    name,
    description: textOf(description),
    version: textOf(version),
    status: (textOf(isObject(official) ? official.status : status) || "active").toLowerCase(),
    packages: each(packageSchema, packages),
    remotes: each(endpointSchema, remotes),
  };
}
