import { join } from "node:path";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";
import type { Layer, ServerEntry } from "../config/model.js";

/** A symbol, so that an item stays `{kind, name, content}` to the program that is asked about it. */
export const STORED = Symbol("stored");

/** Something that needs the user's consent. The consent holds for exactly this content. */
export interface Approvable {
  kind: "server" | "rules" | "folder" | "file" | "always";
  name: string;
  content: string;
  /** What else its approval records. Paths are relative to the project. */
  [STORED]?: { rules?: FileRules[]; replaces?: string[]; projectFiles?: string[] } & Pick<ServerEntry, "projectSwitch">;
}

/** What one of the project's files says that can stop a call. */
export interface FileRules extends Pick<Layer, "rules" | "agents" | "restrictions" | "defaultAgent"> {
  path: string;
  /** Servers that it switches off, or on again. */
  switches: [name: string, isOn: boolean][];
}

/** Format 1 kept only the text that was shown, by folder. Withdrawn rules are kept, since they may be the stricter. */
export type ApprovedRules = (FileRules | { path: string; text: string }) & { isWithdrawn?: boolean };

interface Stored {
  project: string;
  approved: Record<string, string>;
  rules: ApprovedRules[];
  /** The servers that were last approved as the project's, each with the files that made it so, where known. */
  projectServers: [name: string, files: string[]][];
  /** The servers whose approved entry switches them on, whatever lies beneath it. */
  switchedOn: string[];
}

const keyOf = ({ kind, name }: Pick<Approvable, "kind" | "name">) => `${kind}:${name}`;

/** What the user has approved in one project. It is kept outside the project, so a repository cannot ship it. */
export class Approvals {
  private readonly file: StateFile<Stored>;
  private stored: Stored;

  /** `trustsAll` approves the project's config and folder for this run only. */
  constructor(
    private readonly places: Places,
    readonly trustsAll = false,
  ) {
    this.file = new StateFile(join(places.projectData, "approvals.json"), {
      version: 2,
      parse: (stored) => (stored.project === places.project ? parseStored(stored, places.project) : undefined),
    });
    this.stored = this.file.read() ?? this.empty();
  }

  get path(): string {
    return this.file.path;
  }

  get rules(): ApprovedRules[] {
    return this.stored.rules;
  }

  /** The project's files that approved rules and entries came from. */
  get files(): string[] {
    return [...this.rules.map(({ path }) => path), ...this.stored.projectServers.flatMap(([, files]) => files)];
  }

  get hasLimits(): boolean {
    return this.rules.length > 0 || this.stored.projectServers.length > 0;
  }

  /** Not for rules, which `ProjectRules` compares file by file. */
  has(item: Approvable): boolean {
    if (this.trustsAll && item.kind !== "always") return true;
    if (item[STORED]?.projectSwitch === "overrides" && !this.stored.switchedOn.includes(item.name)) return false;
    return this.previous(item) === item.content;
  }

  /** The content that was last approved under this item's name. */
  previous(item: Approvable): string | undefined {
    return this.stored.approved[keyOf(item)];
  }

  /** Undefined unless the server was the project's when it was last approved. */
  projectFilesOf(server: string): string[] | undefined {
    return this.stored.projectServers.find(([name]) => name === server)?.[1];
  }

  async approve(items: Approvable[]): Promise<void> {
    await this.change((stored) => items.reduce(withApproval, stored));
  }

  /** Records more about what is approved already. Nothing happens if another process has changed the approvals. */
  async complete(items: Approvable[]): Promise<void> {
    const seen = JSON.stringify(this.stored);
    await this.change((stored) => (JSON.stringify(stored) === seen ? items.reduce(withApproval, stored) : stored));
  }

  /** Withdraws the given approvals, or all of this project's. */
  async revoke(items?: Pick<Approvable, "kind" | "name">[]): Promise<void> {
    const keys = items?.map(keyOf);
    await this.change((stored) => ({
      ...stored,
      approved: Object.fromEntries(Object.entries(stored.approved).filter(([key]) => keys && !keys.includes(key))),
      rules: keys ? stored.rules : stored.rules.map((rules) => ({ ...rules, isWithdrawn: true })),
    }));
  }

  toJSON(): object {
    return this.stored;
  }

  private empty(): Stored {
    return { project: this.places.project, approved: {}, rules: [], projectServers: [], switchedOn: [] };
  }

  private async change(edit: (stored: Stored) => Stored): Promise<void> {
    await this.file.update((current) => {
      this.stored = edit(current ?? this.empty());
      return this.stored;
    });
  }
}

function withApproval(stored: Stored, item: Approvable): Stored {
  const { rules = [], replaces = [], projectFiles, projectSwitch } = item[STORED] ?? {};
  if (item.kind === "rules") {
    const replaced = new Set([...replaces, ...rules.map(({ path }) => path)]);
    return { ...stored, rules: [...stored.rules.filter(({ path }) => !replaced.has(path)), ...rules] };
  }
  const projectServers = stored.projectServers.filter(([name]) => item.kind !== "server" || name !== item.name);
  if (projectFiles) projectServers.push([item.name, projectFiles]);
  const switchedOn = stored.switchedOn.filter((name) => item.kind !== "server" || name !== item.name);
  if (projectSwitch) switchedOn.push(item.name);
  return { ...stored, approved: { ...stored.approved, [keyOf(item)]: item.content }, projectServers, switchedOn };
}

function parseStored(
  { version, approved, rules, projectServers, switchedOn = [] }: JsonObject,
  project: string,
): Stored | undefined {
  if (!isObject(approved)) return undefined;
  if (version === 1) return fromFormat1(project, approved as Stored["approved"]);
  const isSound =
    Array.isArray(rules) &&
    rules.every(isObject) &&
    Array.isArray(projectServers) &&
    projectServers.every(Array.isArray) &&
    Array.isArray(switchedOn);
  return isSound ? ({ project, approved, rules, projectServers, switchedOn } as unknown as Stored) : undefined;
}

function fromFormat1(project: string, all: Stored["approved"]): Stored {
  const ofKind = (kind: string) =>
    Object.entries(all).flatMap(([key, text]) =>
      key.startsWith(`${kind}:`) ? { name: key.slice(kind.length + 1), text } : [],
    );
  // It does not say whose an entry was. One that has no type completes another, and one with a filter has it to lose.
  const mayNarrow = (fields: unknown) =>
    isObject(fields) && (!("type" in fields) || "includeTools" in fields || "excludeTools" in fields);
  return {
    project,
    approved: Object.fromEntries(Object.entries(all).filter(([key]) => !key.startsWith("rules:"))),
    rules: ofKind("rules").map(({ name, text }) => ({ path: name, text })),
    projectServers: ofKind("server")
      .filter(({ text }) => mayNarrow(parseJson(text)))
      .map(({ name }) => [name, []]),
    // Nor does it say which entries had "enabled": true.
    switchedOn: ofKind("server").map(({ name }) => name),
  };
}
