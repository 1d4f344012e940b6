import { createHmac, randomBytes } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { parseExact, stringifyExact } from "../base/exact-json.js";
import { writeAtomic } from "../base/files.js";
import { isObject, type JsonObject, parseJson } from "../base/json.js";
import type { Places } from "../base/places.js";
import { StateFile } from "../base/state-file.js";
import { defers } from "../connect/deferred-fields.js";
import { type Launch, launchKey } from "../connect/launch.js";
import type { Redactor } from "../output/redact.js";
import { MODERN_PROTOCOL } from "../protocol/revisions.js";
import type { ServerTools } from "./tool-cache.js";

export type OfferingKind = "resources" | "resourceTemplates" | "prompts" | "skills";

/** All that a server lists, before any rule has filtered it. */
export interface AllLists extends Omit<ServerTools, "isCurrent" | "isPrivate" | "listMs"> {
  offerings: Record<OfferingKind, JsonObject[]>;
}

export interface StoredLists {
  lists: AllLists;
  /** By the wall clock. */
  listedAt: number;
}

const VERSION = 1;
const MOST_FILES = 500;
const MOST_BYTES = 4 * 1024 * 1024;
const KEEP_MS = 30 * 24 * 3_600_000;
/** Lists that are the same are written again after this, to renew their date. */
const REWRITE_MS = 3_600_000;
/** A secret this long is no ordinary word, even where a server has made a name of it. */
const LONG_SECRET = 16;
/** These differ from one terminal or desktop session to the next, and say nothing of what a server offers. */
const OF_THE_SESSION = /^(TERM|XDG_(SESSION_\w+|SEAT\w*|VTNR)|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|WSL_INTEROP)$/;

/**
 * Servers' lists on disk, one file for each way of starting a server. A file's name and signature are HMACs under a
 * random key that is kept elsewhere, so a file gives no way to guess a secret, and one that was altered is a miss.
 */
export class ListStore {
  /** Resolves once everything asked for so far is on disk. */
  saved: Promise<void> = Promise.resolve();
  private readonly folder: string;
  private secret: string | undefined;
  private waiting = 0;

  constructor(
    private readonly places: Places,
    private readonly redactor: Redactor,
  ) {
    this.folder = join(places.data, "lists");
  }

  /** A launch holds the entry's variables and files. A command in it, such as `headersHelper`, is there as written. */
  async keyOf(launch: Launch): Promise<string> {
    const { env, project } = this.places;
    const lasting = Object.entries(launch.env).filter(
      ([name, value]) => !OF_THE_SESSION.test(name) || value !== env[name],
    );
    const started = launchKey({ ...launch, env: Object.fromEntries(lasting) });
    return this.sign(JSON.stringify([started, project, await this.loginOf(launch)]));
  }

  /** Undefined when the file is absent, damaged, too old or of another version. */
  read(key: string): StoredLists | undefined {
    try {
      const stats = statSync(this.pathOf(key), { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > 2 * MOST_BYTES || Date.now() - stats.mtimeMs > KEEP_MS) return undefined;
      const [first = "", body = ""] = readFileSync(this.pathOf(key), "utf8").split("\n", 2);
      const header = parseJson(first);
      if (!isObject(header) || header.version !== VERSION || typeof header.isExact !== "boolean") return undefined;
      if (header.signature !== this.sign(`${key}${header.isExact}${body}`)) return undefined;
      // Looking for numbers that need care takes twice as long as parsing.
      const lists = (header.isExact ? parseExact(body) : JSON.parse(body)) as AllLists;
      return { lists, listedAt: stats.mtimeMs };
    } catch {
      return undefined;
    }
  }

  /** Lists that may not be stored remove the file, which is then out of date. A read-only home is no error. */
  write(key: string, lists: AllLists, launch: Launch, isPrivate: boolean): void {
    const body = stringifyExact(lists);
    // Only a helper or a deferred secret would tell whose account a later start has. An older server cannot mark a list as private.
    const hasHelper = launch.type === "remote" && (launch.headersHelper !== undefined || defers(launch, "headers"));
    const isOfUnknownAccount = isPrivate
      ? hasHelper || launch.deferred !== undefined
      : hasHelper && lists.protocol !== MODERN_PROTOCOL;
    if (isOfUnknownAccount || Buffer.byteLength(body) > MOST_BYTES || this.holdsSecret(body, launch)) {
      this.enqueue(() => rm(this.pathOf(key), { force: true }));
      return;
    }
    const isExact = body !== JSON.stringify(lists);
    const header = JSON.stringify({ version: VERSION, isExact, signature: this.sign(`${key}${isExact}${body}`) });
    this.enqueue(async () => {
      const known = this.read(key);
      if (known && Math.abs(Date.now() - known.listedAt) < REWRITE_MS && stringifyExact(known.lists) === body) return;
      await writeAtomic(this.pathOf(key), `${header}\n${body}\n`, { isPrivate: true });
    });
  }

  private holdsSecret(json: string, { secrets }: Launch): boolean {
    const isEchoed = (secret: string) => json.includes(JSON.stringify(secret).slice(1, -1));
    return this.redactor.knownOnly(json) !== json || secrets.some((one) => one.length >= LONG_SECRET && isEchoed(one));
  }

  private async loginOf(launch: Launch): Promise<string | undefined> {
    if (launch.type === "local" || !launch.oauth) return undefined;
    const { LoginStore } = await import("../auth/store.js");
    const logins = new LoginStore(this.places, (secret) => this.redactor.add(secret));
    const record = await logins.read({ name: launch.name, serverUrl: launch.url });
    return record?.tokens && (record.loginId ?? record.tokens.accessToken);
  }

  private pathOf(key: string): string {
    return join(this.folder, `${key}.jsonl`);
  }

  private sign(text: string): string {
    this.secret ??= this.openSecret();
    return createHmac("sha256", this.secret).update(text).digest("hex").slice(0, 32);
  }

  /** If two processes make one at once, the lists of one of them are missed later. */
  private openSecret(): string {
    const file = new StateFile(join(this.places.data, "lists-key.json"), {
      version: VERSION,
      parse: ({ key }) => (typeof key === "string" && key.length === 64 ? { key } : undefined),
    });
    const known = file.recall();
    if (known) return known.key;
    const key = randomBytes(32).toString("hex");
    this.enqueue(() => file.remember({ key }));
    return key;
  }

  private enqueue(change: () => Promise<void>): void {
    this.waiting++;
    this.saved = this.saved
      .then(change)
      .finally(() => (--this.waiting === 0 ? this.prune() : undefined))
      .catch(() => {});
  }

  private async prune(): Promise<void> {
    const paths = (await readdir(this.folder)).map((name) => join(this.folder, name));
    const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
    const files = paths.flatMap((path, at) => (stats[at] ? { path, ageMs: Date.now() - stats[at].mtimeMs } : []));
    const spare = files
      .sort((a, b) => a.ageMs - b.ageMs)
      .filter(({ ageMs }, at) => at >= MOST_FILES || ageMs > KEEP_MS);
    await Promise.allSettled(spare.map(({ path }) => rm(path)));
  }
}
